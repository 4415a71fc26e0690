import os
import subprocess
import time

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError, finding
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import control
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import (
    container,
    engine_log,
    head,
    rank,
    ranks,
    recovery,
    resources,
    service,
    termination,
    transport,
)
from builders import names
from serving_builders import Served

DEVICES = ["rocep1s0f1", "roceP2p1s0f1"]
USING = "h:1:1 [0] NCCL INFO NET/IB : Using {} [RO]; OOB eth:192.0.2.1<0>\nh:1:1 [0] NCCL INFO Using network {}\n"


@pytest.mark.parametrize(
    ("log", "found"),
    [
        (USING.format("[0]rocep1s0f1:1/RoCE [1]roceP2p1s0f1:1/RoCE", "IB"), []),
        (USING.format("[0]rocep1s0f1:1/RoCE", "IB"), ["transport_wrong"]),
        (USING.format("", "Socket"), ["transport_wrong"]),
        ("Application startup complete.", ["transport_unproved"]),
    ],
)
def test_only_every_rail_in_nccls_log_proves_the_transport(log, found):
    assert [one["name"] for one in transport.judge_nccl("a", log, "IB", DEVICES)[1]] == found


def test_a_log_gives_the_stage_the_cache_and_the_first_cause():
    log = engine_log.EngineLog()
    log.take("\x1b[36m(Worker)\x1b[0m Loading safetensors checkpoint shards:  40% Completed | 2/5")
    assert (log.stage, log.is_doomed) == ("loading weights, 40%", False)

    lines = ["GPU KV cache size: 1,072 tokens", "ValueError: No available memory for the cache blocks.", *["bye"] * 9]
    for line in (*lines, "RuntimeError: Engine core initialization failed."):
        log.take(line)

    assert (log.cache_tokens, log.is_doomed, log.sign.cause) == (1072, True, "no room for the cache")
    assert log.relevant_lines()[0] == lines[1]


@pytest.fixture
def spec():
    return Served({"chat": {"engine": "vllm", "model": "lab/model"}}).specs("chat")[0]


def test_a_supervisor_that_breaks_records_a_failure_and_is_not_restarted(declare, monkeypatch):
    declare(layout="replicas")
    monkeypatch.setattr(termination.signal, "signal", lambda *_: None)
    monkeypatch.setattr(service.memory_guard, "stay_in_memory", lambda: None)
    monkeypatch.setattr(head.Head, "check_link", lambda _: {}["free_bytes"])
    monkeypatch.setattr(head.Head, "stop", lambda *_, **__: None)

    with pytest.raises(SystemExit, match=str(recovery.GAVE_UP)):
        service.supervise("chat")

    assert names(service.states.read("chat")["findings"]) == [("engine_failed", "a")]


@pytest.mark.parametrize(("unit_state", "is_death"), [("active", True), ("deactivating", False)])
def test_a_sigterm_that_is_not_systemds_counts_as_a_death(declare, program, monkeypatch, unit_state, is_death):
    declare(1)
    program("systemctl", f"echo ActiveState={unit_state}")
    monkeypatch.setattr(termination.signal, "signal", lambda *_: None)
    monkeypatch.setattr(service.memory_guard, "stay_in_memory", lambda: None)

    def serve(name, recorder):
        recorder.note(state="ready", stage="")
        raise termination.StopError

    monkeypatch.setattr(service.workers, "serve", serve)
    service.supervise("chat")

    assert bool(service.deaths.in_state(service.states.read("chat"))) == is_death


def test_a_hold_that_would_lapse_at_boot_is_a_fault(model_node, program):
    program(
        "systemctl", '[ "$1" != disable ] || { echo "Read-only file system" >&2; exit 1; }; echo ActiveState=active'
    )

    with pytest.raises(FindingError, match="Read-only file system"):
        control.hold("a", "chat")


def test_a_head_can_hand_a_worker_its_secrets_and_no_other_file(spec):
    with pytest.raises(ValueError, match="unknown secrets"):
        rank.Rank(spec).call("start", secrets={"launch": "true"})


def test_one_deployment_starts_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "START_LOCK", tmp_path / "lock")
    first, second = resources.Turn(), resources.Turn()

    assert (first.take("one"), second.take("two")) == ("", "one")
    first.release()
    assert second.take("two") == ""
    second.release()


def test_short_memory_names_who_holds_it(program):
    program("nvidia-smi", f"echo '{os.getpid()}, 90000'")

    (found,) = resources.check_memory("a", "chat", 2**50, seconds=0)

    assert f"most is held by {resources.describe_process(str(os.getpid()))} 8" in found["measured"]
    assert resources.check_memory("a", "chat", 1) == []


def test_the_launch_script_passes_environment_and_words_as_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "INSIDE", str(folder := tmp_path / "private"))
    monkeypatch.setattr(container.files, "RUNTIME", tmp_path)
    text = 'it\'s "100%" $HOME `id` \\\n{{ x }}'
    container.write_script(folder, {"environment": {"V": text}, "prelude": "", "files": {}}, {})

    said = subprocess.check_output(["bash", folder / "launch", "sh", "-c", 'printf %s "$V$0"', text], text=True)

    assert said == text * 2


class GateRank:
    def __init__(self, node, send):
        self.node, self._send, self.modes = node, send, []

    def call(self, verb, tool, arguments):
        self.modes.append(arguments.get("mode"))
        return {"findings": self._send() if arguments.get("mode") == "client" else []}


@pytest.fixture
def gate():
    return Served({"chat": {"engine": "vllm", "model": "lab/model", "layout": "split"}}).specs("chat")[0]["checks"][
        "gate"
    ]


def test_the_short_gate_tries_a_low_reading_once_more(gate):
    readings = [[], [], [], [finding("rdma_slow", "b", "", "")]]

    assert ranks.run_gate([GateRank("a", list), GateRank("b", readings.pop)], gate) == []
    assert len(readings) == 1


def test_a_test_that_hangs_fails_the_short_gate_and_its_servers_are_stopped(gate):
    healthy, hung = GateRank("a", list), GateRank("b", lambda: time.sleep(60))

    found = ranks.run_gate([healthy, hung], gate | {"seconds": 1})

    assert (names(found), healthy.modes[-1], hung.modes[-1]) == ([("measurement_failed", "b")] * 2, "stop", "stop")
