"""The real Ollama under a supervisor. The tests build on each other."""

import json
import subprocess
import time

import pytest

from ansible_collections.sparkrig.cluster.plugins.plugin_utils.engines.from_store import digest_of
from lab import serving
from lab.checks import faults_of
from lab.faults import DEPLOYMENTS, QUICK
from lab.scenarios import PAIR, A, B
from sparkrig import Cluster

NAME, PORT = "chat", 11434
UNIT = serving.unit_of(NAME)
MODEL = "/srv/lab/models/SmolLM2-135M-Instruct"
CHAT = {"engine": "ollama", "model": MODEL, "context": 1024, "concurrency": 1, "env": {"OMP_WAIT_POLICY": "PASSIVE"}}
VARIABLES = QUICK | {
    "serving_probe_interval": 4,
    "serving_hang_timeout": 15,
    "sparkrig_waived_findings": ["model_on_cpu"],
}
# As version 0.7 wrote them.
BARE_UNIT = f"""[Service]
Type=exec
User=sparkrig
EnvironmentFile=/etc/sparkrig/deployments/{NAME}.env
ExecStart="{{}}" "serve"
Restart=always
[Install]
WantedBy=multi-user.target
"""


def declare(rig, **changes):
    deployments = DEPLOYMENTS | {NAME: CHAT | changes}
    return Cluster(rig.lab.inventory, variables=VARIABLES | {"sparkrig_deployments": deployments})


@pytest.fixture(scope="module", autouse=True)
def _served(rig):
    result = declare(rig).up(tags=["ollama", "gateway"])
    assert result.ok, result
    yield
    assert declare(rig, state="absent").up(tags=["ollama", "gateway"]).ok


def answers(rig, node):
    return "Paris" in serving.chat(rig.hosts[node], PORT, NAME, "What is the capital of France?")["content"]


def context_on(rig, node):
    return [model["context_length"] for model in serving.ask(rig.hosts[node], PORT, "/api/ps")["models"]]


def runs(rig):
    return {node: serving.run_of(host, NAME) for node, host in rig.hosts.items()}


def assert_changed_in_turn(rig):
    stopped = f"journalctl -u {UNIT} --grep '^Stopping' --lines=1 --output=short-unix --quiet"
    assert float(rig.hosts[B].check_output(stopped).split()[0]) > rig.state(NAME, A)["since"]


@pytest.mark.parametrize(
    ("signal", "process", "cause"), [("KILL", "serve", "engine_failed"), ("STOP", "runner", "engine_hung")]
)
def test_a_dead_server_or_a_frozen_runner_is_noticed_and_replaced(rig, signal, process, cause):
    began, other = time.time(), rig.state(NAME, B)

    rig.hosts[A].check_output(f"pkill -{signal} -u sparkrig -f '/ollama {process}'")

    assert [found["name"] for found in rig.until_noticed(began, NAME)["findings"]] == [cause]
    rig.until_ready(began, NAME)
    assert (answers(rig, A), rig.hosts[A].check_output("pgrep -cx ollama"), rig.state(NAME, B)) == (True, "2", other)


def test_a_runner_that_ollama_replaces_by_itself_is_reported(rig):
    began, ready_since = time.time(), rig.state(NAME)["since"]

    rig.hosts[A].check_output("pkill -KILL -u sparkrig -f '/ollama runner'")

    assert "its runner ended" in rig.until_noticed(began, NAME)["findings"][0]["measured"]
    assert (answers(rig, A), rig.state(NAME)["since"]) == (True, ready_since)


def test_the_supervisor_leaves_a_clients_cached_prompt_alone(rig):
    assert answers(rig, A)
    time.sleep(6)
    since = time.time()

    time.sleep(13)

    logged = rig.hosts[A].check_output(f"journalctl -u {UNIT} --since=@{since:.0f} --output=cat")
    assert ('"/v1/chat/completions"' in logged, '"/api/generate"' in logged) == (False, True)


def test_a_model_that_a_client_unloads_is_no_failure(rig):
    before = rig.state(NAME)

    serving.ask(rig.hosts[A], PORT, "/api/generate", {"model": NAME, "keep_alive": 0})
    time.sleep(20)

    assert (rig.state(NAME), context_on(rig, A)) == (before, [1024])


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"context": 100000}, "model_unsuitable"), ({"model": "/etc/os-release"}, "model_unavailable")],
)
def test_a_change_that_cannot_work_is_refused_before_anything_restarts(rig, change, cause):
    before = runs(rig)

    assert faults_of(declare(rig, **change).up(tags="ollama")) == {(cause, A), (cause, B)}

    assert runs(rig) == before


def test_a_change_that_fails_is_rolled_back_and_never_reaches_the_second_replica(rig):
    change, cause = {"context": 512, "probe": {"prompt": "Say yes.", "expect": "zzyzx"}}, "wrong_answer"
    before = runs(rig)

    assert faults_of(declare(rig, **change).up(tags="ollama")) == {(cause, A), ("rolled_back", A)}

    after = runs(rig)
    assert (after[B], context_on(rig, A), answers(rig, A)) == (before[B], [1024], True)
    assert faults_of(declare(rig, **change).up(tags="ollama")) == {(cause, A), ("rolled_back", A)}
    assert declare(rig).up(tags="ollama").ok
    assert runs(rig) == after


def test_a_change_that_works_goes_to_one_replica_at_a_time(rig):
    assert declare(rig, context=512).up(tags="ollama").ok

    assert_changed_in_turn(rig)
    assert [context_on(rig, node) for node in PAIR] == [[512], [512]]


def test_a_model_that_was_removed_by_hand_is_put_back(rig):
    rig.hosts[B].check_output(f"curl -sf -X DELETE 127.0.0.1:{PORT}/api/delete -d %s", json.dumps({"model": NAME}))

    assert declare(rig, context=512).up(tags="ollama").ok

    assert answers(rig, B)


def write_managed(rig, node, path, content):
    module = ["-m", "sparkrig.cluster.managed_file", "-a", json.dumps({"path": path, "content": content})]
    subprocess.run(["ansible", node, "--become", f"--inventory={rig.lab.inventory}", *module], check=True)


def test_one_that_version_0_7_started_is_left_alone_until_a_restart_takes_it_over_in_turn(rig):
    for node, host in rig.hosts.items():
        spec = f"/etc/sparkrig/deployments/{NAME}.json"
        process = json.loads(host.file(spec).content_string)["process"]
        kept = f"{spec} /var/lib/sparkrig/records/state-{NAME}.json /var/lib/sparkrig/last-good/{NAME}.json"
        host.check_output(f"systemctl stop {UNIT} && rm {kept}")
        own = {name: value for name, value in process["environment"].items() if name not in CHAT["env"]}
        digest = digest_of({"command": process["command"], "environment": own}, CHAT["env"])
        environment = process["environment"] | {"SPARKRIG_SPEC": digest}
        variables = "".join(f'{name}="{value}"\n' for name, value in environment.items())
        write_managed(rig, node, f"/etc/sparkrig/deployments/{NAME}.env", variables)
        write_managed(rig, node, f"/etc/systemd/system/{UNIT}", BARE_UNIT.format(process["command"][0]))
        host.check_output(f"systemctl daemon-reload && systemctl start {UNIT}")
    cluster, blobs = declare(rig, context=512), "ls -i /var/lib/sparkrig/ollama/blobs"
    before, running = rig.hosts[A].check_output(blobs), runs(rig)
    for result in (cluster.status(), cluster.up(tags="ollama")):
        assert result.ok, result
        assert [found["node"] for found in result.findings if found["name"] == "supervisor_outdated"] == [A, B]
    assert (runs(rig), result.changed, len(result.endpoints)) == (running, {A: 0, B: 0}, 2)

    assert cluster.restart(NAME).ok

    assert_changed_in_turn(rig)
    assert rig.hosts[A].check_output(blobs) == before
    assert not any(host.file(f"/etc/sparkrig/deployments/{NAME}.env").exists for host in rig.hosts.values())
