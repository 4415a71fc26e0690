"""Draining, with the real nft, ss and HAProxy in a network namespace of the test's own."""

import ctypes
import os
import pwd
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import files, gateway
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import units
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import control, drain, fence, holdings, status
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving.api import Api
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import incidents
from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.haproxy import Model, Server
from lab import local_gateway

CLONE_NEWNET = 0x40000000
UNIT = "sparkrig-deployment-chat.service"
# HAProxy runs as this account, which every Debian and Ubuntu has.
CLIENT = "daemon"


@pytest.fixture
def own_network():
    if sys.platform != "linux" or os.getuid() or not shutil.which("nft"):
        pytest.skip("it needs root and nft")
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as before:
        if libc.unshare(CLONE_NEWNET):
            pytest.skip("it needs a network namespace")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def engine(own_network, model_node, tmp_path, monkeypatch):
    """Starts the deployment chat, at 20 tokens a second, and returns its port and its process."""
    monkeypatch.setattr(files, "RUNTIME", tmp_path)
    monkeypatch.setattr(drain, "LEFT_OPEN", tmp_path / "drains")
    with local_gateway.engine("first", 20) as (port, process):
        monkeypatch.setattr(units, "of_process", lambda pid: UNIT if int(pid) == process.pid else "")
        monkeypatch.setattr(holdings, "port", lambda _: port)
        yield port, process


def stream(port, tokens):
    """Returns the name of the engine that answered, or fails if the answer is cut."""
    api = Api(port, 30, {"Authorization": f"Bearer {local_gateway.KEY}"})
    body = {"model": "chat", "stream": True, "max_tokens": tokens, "messages": [{"content": "Hello"}]}
    choices = [event["choices"][0] for event in api.stream("/v1/chat/completions", body)]
    assert choices[-1]["finish_reason"] == "stop"
    return choices[0]["delta"]["content"].strip()


def connects_as(user, port):
    script = f"exec 3<>/dev/tcp/127.0.0.1/{port}"
    return subprocess.run(["bash", "-c", script], user=user, cwd="/", capture_output=True, check=False).returncode == 0


@pytest.mark.parametrize("is_behind_a_relay", [False, True])
def test_a_drained_replica_is_stopped_under_load_and_no_request_fails(engine, monkeypatch, is_behind_a_relay):
    port, process = engine
    site = local_gateway.Site
    monkeypatch.setattr(local_gateway, "Site", lambda limits, folder, _: site(limits, folder, CLIENT))
    has_stopped = threading.Event()

    def keep_asking(front, tokens):
        answered_by = [stream(front, tokens)]
        while not has_stopped.is_set():
            answered_by.append(stream(front, tokens))
        return answered_by

    with local_gateway.engine("second", 20) as (other, _), local_gateway.LocalGateway() as front:
        front.folder.chmod(0o755)
        first = front.relay("a", {"chat": port}) if is_behind_a_relay else Server("a", "127.0.0.1", port)
        front.serve([Model("chat", "vllm", [first, Server("b", "127.0.0.1", other)])])
        assert wait_until(lambda: all(row["status"] == "UP" for row in gateway.checks(front.folder)), 20)
        with ThreadPoolExecutor(8) as pool:
            clients = pool.map(partial(keep_asking, front.port), [40, 40, 40, 40, 2, 2, 2, 2])
            try:
                assert wait_until(lambda: drain.count_clients("chat", port) > 1, 10)
                drain.drain("chat", 30)
                process.kill()
                time.sleep(0.5)
            finally:
                has_stopped.set()
            assert {name for names in clients for name in names} == {"first", "second"}

    assert drain.take_cut_count("chat") == 0


def test_the_fence_lets_only_the_supervisor_and_the_engine_in_until_it_is_lifted(engine):
    port, _ = engine

    fence.put_up("chat", [port], "nobody")

    assert connects_as("root", port)
    assert connects_as(pwd.getpwnam("nobody").pw_uid, port)
    assert not connects_as(CLIENT, port)

    fence.lift("chat")

    assert connects_as(CLIENT, port)
    assert "fence" not in subprocess.check_output(["nft", "--json", "list", "ruleset"], text=True)


def test_the_supervisors_own_request_is_not_waited_for(engine, monkeypatch):
    port, _ = engine
    with socket.create_connection(("127.0.0.1", port)):
        assert drain.count_clients("chat", port) == 1

        monkeypatch.setattr(units, "of_process", lambda _: UNIT)

        assert drain.count_clients("chat", port) == 0


def test_a_supervisor_that_has_exited_by_itself_is_not_drained(engine, monkeypatch):
    port, _ = engine
    monkeypatch.setenv(drain.VARIABLE, "1")
    monkeypatch.delenv("MAINPID", raising=False)
    drain.before_stop("chat")
    assert connects_as(CLIENT, port)

    monkeypatch.setenv("MAINPID", "1")
    drain.before_stop("chat")
    assert not connects_as(CLIENT, port)


def test_a_unit_of_an_earlier_release_is_drained_too_and_a_cut_is_reported(engine, program, monkeypatch, capsys):
    port, _ = engine
    program("systemctl", "echo Environment=SPARKRIG_SPEC=1")
    monkeypatch.setattr(drain, "DEFAULT_SECONDS", 0.5)
    monkeypatch.setattr(control, "_wait_for_memory", lambda *_: [])

    with socket.create_connection(("127.0.0.1", port)):
        found = control.stop_all("a", ["chat"])

    assert [one["measured"] for one in found] == ["chat still had 1 open connections after 0.5 s"]
    assert connects_as(CLIENT, port)
    assert capsys.readouterr().out == ""


def test_a_stop_waits_for_as_long_as_the_unit_drains(model_node, program, tmp_path, monkeypatch):
    program("systemctl", f"echo Environment=SPARKRIG_SPEC=1 {drain.VARIABLE}=900")
    monkeypatch.setattr(files, "RUNTIME", tmp_path)
    monkeypatch.setattr(drain, "LEFT_OPEN", tmp_path)
    monkeypatch.setattr(status, "current", lambda _: ({}, False))
    monkeypatch.setattr(control, "_wait_for_memory", lambda *_: [])
    limits, run = {}, control.run
    monkeypatch.setattr(control, "run", lambda *argv, timeout=0: limits.update({argv[1]: timeout}) or run(*argv))

    assert control.stop("a", "chat") == []
    assert limits["stop"] == 900 + control.STOP_SECONDS


def test_the_time_that_a_run_is_given_holds_for_its_own_stop(engine, program, monkeypatch):
    port, _ = engine
    program("systemctl", f"echo Environment={drain.VARIABLE}=900")
    monkeypatch.setenv(drain.VARIABLE, "900")
    monkeypatch.setenv("MAINPID", "1")
    monkeypatch.setattr(control, "_wait_for_memory", lambda *_: [])
    run = control.run
    monkeypatch.setattr(control, "run", lambda *argv, **_: ("stop" in argv and drain.before_stop("chat")) or run(*argv))

    with socket.create_connection(("127.0.0.1", port)):
        found = control.stop("a", "chat", 0)

    assert [one["measured"] for one in found] == ["chat still had 1 open connections after 0 s"]


def test_a_run_does_not_start_what_was_stopped_since_its_plan(model_node, program, tmp_path, monkeypatch):
    program("systemctl", f'[ "$1" = show ] || echo "$@" >> {tmp_path}/calls')
    monkeypatch.setattr(control, "HOLDS_LOCK", tmp_path / "lock")
    monkeypatch.setattr(status, "current", lambda _: ({}, True))
    control.hold("a", "other")

    assert control.start("a", ["chat", "other"]) == []

    assert (tmp_path / "calls").read_text().splitlines()[1:] == [f"enable {UNIT}", f"start --no-block {UNIT}"]


def test_a_removal_keeps_the_incident_logs_of_the_latest_deployments(model_node, program, tmp_path, monkeypatch):
    program("systemctl", "")
    monkeypatch.setattr(incidents, "FOLDER", tmp_path / "incidents")
    monkeypatch.setattr(units, "FOLDER", tmp_path)
    monkeypatch.setattr(control.lmstudio, "HOMES", tmp_path / "homes")
    monkeypatch.setattr(control, "REMOVED_KEPT", 2)
    (tmp_path / "sparkrig-deployment-running.service").touch()
    for age, name in enumerate(["chat", "recent", "old", "running"]):
        files.write_atomically(incidents.FOLDER / name / "1.log", name)
        os.utime(incidents.FOLDER / name, (0, 1000 - age))

    control.forget("chat")

    assert sorted(path.parent.name for path in incidents.FOLDER.glob("*/1.log")) == ["chat", "recent", "running"]
