"""Key commands that overlap each other and other runs, and records of keys that are damaged."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import harms
from lab.faults import COPIES, DEPLOYMENTS, until
from lab.scenarios import PAIR

DECLARED = "a-key-from-the-inventory"


@pytest.fixture
def colleague(admin, tmp_path):
    return admin.copy_to(tmp_path / "inventory")


def listed(controller):
    return set(controller.must("key", "list").result["gateway"]["keys"])


def test_keys_that_are_made_at_once_all_work(rig, admin, colleague):
    makers = {"k1": admin, "k2": admin, "k3": colleague}

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: makers[name].must("key", "add", name), makers))

    assert [name for name, maker in makers.items() if not rig.gateway().admits(maker.key(name))] == []
    assert set(makers) <= listed(admin)


@pytest.mark.usefixtures("restore")
def test_a_revocation_during_a_long_run_does_not_wait_and_outlasts_it(rig, admin, colleague):
    admin.must("key", "add", "leaver")
    key, gateway = admin.key("leaver"), rig.gateway()
    slow_start = DEPLOYMENTS[COPIES] | {"env": {"LAB_FAULT": "compile"}}
    changed = admin.declaring(
        gateway_keys={"declared": DECLARED}, sparkrig_deployments=DEPLOYMENTS | {COPIES: slow_start}
    )

    with ThreadPoolExecutor() as pool:
        run = pool.submit(changed.must, "up", "--tags=vllm,gateway")
        until(lambda: run.done() or rig.state(COPIES)["state"] != "ready", lambda: "the run has read the keys")
        colleague.must("key", "revoke", "leaver")
        assert not run.done(), run.result()
        assert not gateway.admits(key)
        run.result()

    assert not gateway.admits(key)
    assert gateway.admits(DECLARED)
    assert "declared" in listed(colleague)


@pytest.mark.usefixtures("restore")
def test_emptied_records_are_a_fault_and_cost_no_key_and_no_revocation(rig, admin, colleague):
    colleague.must("key", "add", "stays")
    admin.must("key", "add", "goes")
    kept, revoked = colleague.key("stays"), admin.key("goes")
    # The first admin still has the key's file, and knows nothing of this.
    colleague.must("key", "revoke", "goes")
    for node in PAIR:
        harms.empty(rig, node, f"{harms.RECORDS}/*.json")

    status = admin.run("status")
    admin.must("up")

    assert status.exit_code == 1, status
    assert {("record_damaged", node) for node in PAIR} <= status.named(), status
    assert "sparkrig up" in status.problems
    assert rig.gateway().admits(kept)
    assert not rig.gateway().admits(revoked)
    assert rig.complaints() == {}
    admin.must("status")


def test_a_client_with_a_key_is_answered_within_a_second_beside_1000_idle_connections(rig, admin):
    assert rig.complaints() == {}

    with harms.idle_connections(rig.gateway().url, 1000):
        complaints = [rig.complaints(seconds=1) for _ in range(5)]

    assert complaints == [{}] * 5
