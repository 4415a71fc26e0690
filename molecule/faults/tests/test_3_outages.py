"""Docker and disk space are waited for, damaged weights are not served, and a dying supervisor is counted."""

import time

import pytest

from lab import harms, serving
from lab.faults import COPIES, HEADS, SPLIT
from lab.scenarios import PAIR, A, B

# With these, a supervisor that spends restarts on an outage gives up within it.
TIGHT = {"serving_restart_budget": 2, "serving_stable_after": 3600}
OUTAGE_SECONDS = 15


@pytest.fixture(scope="module")
def tight(admin):
    (tight := admin.declaring(**TIGHT)).must("up", "--tags=vllm")
    yield tight
    admin.must("start")


def spent(rig):
    return {head: rig.state(*head).get("restarts", 0) for head in HEADS}


@pytest.mark.parametrize("node", PAIR)
def test_docker_is_named_and_waited_for_with_no_restart_spent(rig, tight, node):
    before, began = spent(rig), time.time()

    with harms.docker_stopped(rig, node):
        time.sleep(OUTAGE_SECONDS)
        status = tight.run("status")

    rig.until_ready(began)
    rig.until_ready(began, COPIES, node)
    rig.until_served()
    assert status.exit_code == 1, status
    assert ("docker_down", node) in status.named(), status
    assert spent(rig) == before


def test_a_full_disk_warns_and_service_returns_with_the_space(rig, tight):
    """The crash itself may spend one restart."""
    before, began = spent(rig), time.time()

    with harms.own_disk(rig, A):
        with harms.disk_full(rig, A):
            status = tight.run("status")
            rig.signal_rank(A, "KILL", COPIES)
            time.sleep(OUTAGE_SECONDS)
        rig.until_ready(began, COPIES)
        rig.until_served()

    assert any("disk" in name for name, node in status.named("warning") | status.named() if node == A), status.result
    assert spent(rig)[COPIES, A] <= before[COPIES, A] + 1


def test_a_zeroed_shard_is_named_and_not_served_and_up_replaces_it(rig, tight, undo):
    host, shard = rig.hosts[B], harms.shard_of(rig, B)
    sound = host.check_output("sha256sum %s", shard)
    host.check_output("cp %s /tmp/shard", shard)
    undo(host, f"cmp -s /tmp/shard {shard} || cat /tmp/shard > {shard}; rm /tmp/shard")

    harms.zero_part_of(rig, B, shard)
    rig.signal_rank(B, "KILL")

    rig.until_state(lambda state: "weights_damaged" in [found["name"] for found in state["findings"]])
    status = tight.run("status", SPLIT)
    assert ("weights_damaged", B) in status.named(), status
    assert shard.rpartition("/")[2] in status.problems, status
    assert rig.gateway().complaint(SPLIT)
    tight.must("up")
    assert host.check_output("sha256sum %s", shard) == sound
    rig.until_served()


def test_a_workers_supervisor_that_keeps_dying_is_counted_and_named(rig, tight):
    began = time.time()
    rig.hosts[A].check_output(f"systemctl restart {serving.unit_of(SPLIT)}")

    for _ in range(TIGHT["serving_restart_budget"] + 1):
        rig.until_ready(began)
        began = time.time()
        rig.kill_supervisor(B)
    rig.until_state(lambda state: state["state"] == "failed")

    assert {("supervisor_died", B), ("restarts_exhausted", A)} <= tight.run("status").named()
