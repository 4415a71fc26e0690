"""The nodes by themselves: Ansible runs only to change a limit or to read the status."""

import time

import pytest

from lab import serving
from lab.checks import faults_of
from lab.faults import COPIES, QUICK, SPLIT, until
from lab.scenarios import PAIR, A, B

HANG = QUICK["serving_hang_timeout"]


def causes(record):
    return {(found["name"], found["node"]) for found in record["findings"] if found["severity"] == "fault"}


def saved_logs(rig):
    return {
        node: host.run(f"ls /var/lib/sparkrig/incidents/{SPLIT}").stdout.split() for node, host in rig.hosts.items()
    }


def assert_all_ranks_are_new_and_answer(rig, before):
    assert all(container not in ("", before[node]) for node, container in rig.containers().items())
    assert (rig.answers(), rig.engine_processes()) == (True, {A: 2, B: 2})


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        pytest.param(lambda rig: rig.signal_rank(A, "KILL"), ("engine_failed", A), id="dead head"),
        pytest.param(lambda rig: rig.signal_rank(B, "KILL"), ("engine_failed", B), id="dead worker"),
        pytest.param(lambda rig: rig.signal_rank(A, "STOP"), ("engine_hung", A), id="frozen head"),
        pytest.param(lambda rig: rig.signal_rank(B, "STOP"), ("engine_hung", A), id="frozen worker"),
        pytest.param(lambda rig: rig.mood("nonsense"), ("wrong_answer", A), id="nonsense"),
        pytest.param(lambda rig: rig.kill_supervisor(A), ("engine_failed", A), id="head's supervisor"),
        pytest.param(lambda rig: rig.kill_supervisor(B), ("supervisor_died", B), id="worker's supervisor"),
    ],
)
def test_a_failure_is_named_all_logs_are_saved_and_all_ranks_start_again(rig, harm, cause):
    before, neighbours, logs, began = rig.containers(), rig.containers(COPIES), saved_logs(rig), time.time()

    harm(rig)

    assert causes(rig.until_ready(began)["incident"]) == {cause}
    assert_all_ranks_are_new_and_answer(rig, before)
    assert rig.containers(COPIES) == neighbours
    for node, saved in saved_logs(rig).items():
        assert saved[-1] not in logs[node]
        assert rig.hosts[node].file(f"/var/lib/sparkrig/incidents/{SPLIT}/{saved[-1]}").contains("Using network IB")


def test_status_tells_of_the_last_failure(declare):
    status = declare().status()

    assert status.ok, status
    assert [(one["name"], one["node"]) for one in status.findings if "supervisor_died" in one["measured"]] == [
        ("service_interrupted", A)
    ]


def test_whoever_killed_a_rank_is_named(rig):
    began, said = time.time(), 'sending SIGTERM to process 7 uid 0 "VLLM::EngineCor": badness 1000'
    rig.hosts[B].check_output("cp /bin/sh /tmp/earlyoom && systemd-run /tmp/earlyoom -c %s", f"echo '{said}'; sleep 2")
    until(lambda: said in rig.hosts[B].check_output("journalctl _COMM=earlyoom"), lambda: "the journal has it")

    rig.signal_rank(B, "KILL")

    assert said in rig.until_ready(began)["incident"]["findings"][0]["measured"]


@pytest.mark.parametrize("mood", ["prompt", "queue", "refuse", "think", "compile"])
def test_a_busy_engine_is_left_alone(rig, mood):
    before = rig.containers()

    rig.mood(mood, 2 * HANG)
    time.sleep(2 * HANG + 1)

    assert (rig.answers(), rig.containers()) == (True, before)


def test_without_counters_a_hang_is_waited_out_only_while_another_client_is_connected(rig):
    before = rig.containers(COPIES)
    rig.mood("hang", 2 * HANG, COPIES)
    assert (rig.answers(COPIES), rig.containers(COPIES)) == (True, before)

    began = time.time()
    rig.mood("hang", name=COPIES)

    assert causes(rig.until_ready(began, COPIES)["incident"]) == {("engine_hung", A)}
    assert (rig.answers(COPIES), rig.containers(COPIES)[B]) == (True, before[B])


@pytest.mark.parametrize(("outage", "awaited"), [("cable_out", "the link"), ("partitioned", B), ("worker_away", B)])
def test_an_outage_is_waited_out_with_no_orphan_and_no_restart_spent(rig, outage, awaited):
    before, began = rig.containers(), time.time()

    with getattr(rig, outage)():
        waiting = rig.until_state(lambda state: state["stage"] == f"waiting for {awaited}")
        until(lambda: rig.engine_processes() == {A: 1, B: 1}, rig.engine_processes)

    assert (waiting["state"], waiting["restarts"], rig.until_ready(began)["restarts"]) == ("waiting", 0, 0)
    assert_all_ranks_are_new_and_answer(rig, before)


def test_a_cable_that_comes_back_at_13_gbits_is_named_and_not_served_on(rig, declare, fault):
    began = time.time()
    with rig.cable_out():
        rig.until_state(lambda state: state["stage"] == "waiting for the link")
        fault(rig.hosts[B], "gbits-rocep1s0f0", 13)
    rig.until_state(lambda state: ("rdma_13_gbits", B) in causes(state))

    status = declare().status(SPLIT)

    assert faults_of(status) == {("rdma_13_gbits", B)}
    assert any("Reboot both nodes" in found["cure"] for found in status.findings)
    assert rig.containers() == dict.fromkeys(PAIR, "")
    rig.hosts[B].check_output("lab-fault clear")
    assert rig.until_ready(began)["restarts"] == 0


def test_the_memory_guard_spares_a_busy_node_and_ends_engines_on_one_that_runs_out(rig):
    """The figure is made up. The scenario reboots makes it true."""
    before, began = rig.containers(COPIES), time.time()
    try:
        serving.show_memory(rig.lab, B, available_gib=3.5)
        time.sleep(3)
        assert rig.containers(COPIES) == before
        serving.show_memory(rig.lab, B, available_gib=1)
        incidents = [rig.until_noticed(began), rig.until_noticed(began, COPIES, B)]
    finally:
        serving.show_memory(rig.lab, B)

    assert [causes(incident) for incident in incidents] == [{("memory_exhausted", B)}] * 2
    rig.until_ready(began)
    rig.until_ready(began, COPIES, B)
    assert rig.containers(COPIES)[A] == before[A]


def test_restarts_back_off_and_end_with_the_budget_and_new_limits_restart_nothing(rig, declare):
    before, limits = rig.containers(), {"serving_stable_after": 3600, "serving_restart_budget": 2}
    assert declare(**limits).up(tags="vllm").ok
    assert rig.containers() == before
    rig.hosts[A].check_output(f"systemctl restart {serving.unit_of(SPLIT)}")
    began = time.time()

    for spent in range(3):
        assert rig.until_ready(began).get("restarts", 0) == spent
        began = time.time()
        rig.signal_rank(B, "KILL")
    rig.until_state(lambda state: state["state"] == "failed")

    assert faults_of(declare().status()) == {("engine_failed", B), ("restarts_exhausted", A)}
    assert "restart 2 of 2, after a pause" in rig.hosts[A].check_output(f"journalctl -u {serving.unit_of(SPLIT)}")
    assert rig.engine_processes() == {A: 1, B: 1}
    assert declare().start(SPLIT).ok
