"""A head and a worker that lose each other."""

import contextlib
import io
import json
import os
import signal
import socket
import threading
from types import SimpleNamespace

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import last_good, states
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import deaths, rank, ranks, workers
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor.remote_rank import RemoteRank
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor.termination import StopError, Termination
from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until


def test_a_silent_worker_is_given_up_and_its_login_ended(program):
    program("runuser", """echo banner; read first; echo '{"number": 0, "reply": {"stage": "up"}}'; sleep 600""")
    worker = RemoteRank("chat", "sparkrig", {"node": "b", "address": "unused"})
    assert worker.call("look") == {"stage": "up"}
    worker.give_up_if_silent("too early")

    unanswered = ranks.begin(worker, "look")
    assert wait_until(lambda: worker.give_up_if_silent("silent") or unanswered.done(), 30)

    assert unanswered.result()["findings"][0]["measured"] == worker.call("stop")["findings"][0]["measured"] == "silent"
    assert wait_until(lambda: worker._session.poll() == -9, 30)
    worker.close()


def test_a_worker_keeps_its_spec_only_once_all_are_ready_and_leaves_a_silent_head(declare, monkeypatch):
    spec = declare(1)
    own = SimpleNamespace(spec=spec, node="b", name="chat", is_settled=False)
    recorder, kept = states.Recorder("chat", spec["id"]), []
    recorder.note(state="starting", stage="")

    def call(verb):
        own.is_settled |= verb == "settle"
        kept.append(last_good.is_proven(spec))
        return {"look": {}, "settle": {}}[verb]

    own.call = call
    monkeypatch.setattr(workers, "READY_LEASE", 0.01)
    near, far = socket.socketpair()
    with near, far:
        for verb in ("look", "prove", "settle", "look"):
            far.sendall(json.dumps({"number": verb, "verb": verb, "arguments": {}}).encode() + b"\n")

        workers.attend(near, own, recorder)

        replies = [json.loads(line)["reply"] for line in far.recv(2**16).splitlines()]
    assert (kept, recorder.current["state"]) == ([False, False, False, True], "ready")
    assert [bool(reply) for reply in replies] == [False, True, False, False]


@pytest.mark.parametrize(
    ("last", "has_died"),
    [({"state": "ready"}, True), ({"state": "stopped"}, False), ({"state": "ready", "boot_id": "earlier"}, False)],
)
def test_only_a_supervisor_that_vanished_in_this_boot_has_died(declare, last, has_died):
    states.Recorder("chat", "").note(stage="", **last)

    assert bool(deaths.in_state(states.read("chat"))) == has_died


def test_a_worker_tells_its_head_once_that_its_last_supervisor_died(declare, monkeypatch, tmp_path):
    spec = declare(1)
    states.Recorder("chat", spec["id"]).note(state="ready", stage="", invocation="the last run")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workers, "socket_path", lambda _: workers.Path("rank"))
    monkeypatch.setattr(workers.shutil, "chown", lambda *_: None)
    monkeypatch.setattr(rank.link_lock, "release", lambda _: None)
    recorder = states.Recorder("chat", spec["id"])
    (worker := threading.Thread(target=workers.serve, args=("chat", recorder), daemon=True)).start()
    assert wait_until(lambda: recorder.current.get("state") == "waiting", 30)

    def ask():
        with socket.socket(socket.AF_UNIX) as session, contextlib.suppress(ConnectionError):
            session.connect("rank")
            session.sendall(b'{"number": 0, "verb": "yield_turn", "arguments": {}}\n')
            return json.loads(session.recv(2**16) or "{}").get("reply")

    assert ask()["death"]["invocation"] == "the last run"
    assert ask() == {}
    monkeypatch.setattr(workers.specs, "program_version", lambda: 2)
    ask()
    worker.join(30)
    assert deaths.in_state(states.read("chat")) is None


@pytest.mark.parametrize(
    ("shown", "cause"),
    [
        ("SubState=auto-restart Result=signal ExecMainCode=2 ExecMainStatus=9", "signal SIGKILL"),
        ("SubState=auto-restart Result=exit-code ExecMainCode=1 ExecMainStatus=1", "exit code 1"),
        ("SubState=auto-restart Result=success ExecMainCode=1 ExecMainStatus=0", ""),
        ("SubState=dead Result=success ExecMainCode=1 ExecMainStatus=0", ""),
    ],
)
def test_the_relay_tells_of_a_supervisor_that_dies_before_it_listens(program, monkeypatch, capsys, shown, cause):
    program("systemctl", f"printf '%s\\n' InvocationID=run {shown}")
    monkeypatch.setattr(workers, "socket_path", lambda _: "/nonexistent")
    monkeypatch.setattr("sys.stdin", io.StringIO('{"number": 0}\n'))

    with pytest.raises(SystemExit, match="is not running there"):
        workers.relay("chat")

    said = capsys.readouterr().out
    if cause:
        assert cause in json.loads(said)["reply"]["death"]["cause"]
    else:
        assert said == ""


def test_a_request_to_stop_waits_for_the_ranks_and_is_not_lost():
    before, done = signal.getsignal(signal.SIGTERM), []

    def stop_ranks():
        with Termination().deferred():
            os.kill(os.getpid(), signal.SIGTERM)
            done.append(True)

    try:
        with pytest.raises(StopError):
            stop_ranks()
    finally:
        signal.signal(signal.SIGTERM, before)
    assert done


def test_a_rail_that_is_down_is_named(declare):
    found = rank.Rank(declare()).obstacles()

    assert [(one["name"], one["rail"]) for one in found] == [
        ("link_down", "enP2p1s0f1np1"),
        ("link_down", "enp1s0f1np1"),
    ]
