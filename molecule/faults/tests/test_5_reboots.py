"""Reboots with no controller, and upgrades. The tests build on each other."""

import time
from pathlib import Path

import pytest

from lab import power, serving
from lab.checks import faults_of
from lab.faults import COPIES, SPLIT, until
from lab.scenarios import PAIR, A, B
from lab.updates import NEW_FIRMWARE, Updates
from lab.virtual_rig import BOOT_ID


@pytest.fixture(autouse=True)
def _power(rig):
    for node in PAIR:
        power.keep_memory_shown(rig.lab, node)
    with power.coming_back(rig.lab):
        yield


@pytest.fixture(scope="module")
def updates(rig):
    sources = {node: Updates(rig.lab, node) for node in PAIR}
    for source in sources.values():
        source.offer_kernel(1)
        source.offer("nvidia-driver-580-open", 1)
        source.offer("lab-release", 1, relations="Depends: nvidia-driver-580-open\n")
        source.install("lab-kernel", "lab-release")
    return sources


def boots(rig):
    return {node: host.check_output(f"cat {BOOT_ID}") for node, host in rig.hosts.items()}


def wait_for_reboot(rig, node, before):
    is_new = f"grep -v {before[node]} {BOOT_ID} && systemctl is-system-running"
    until(lambda: rig.lab.ask(node, is_new).endswith("running"), lambda: f"{node} is back")


def assert_all_serves_again(rig, began):
    rig.until_ready(began)
    for node in PAIR:
        boot = boots(rig)[node]
        rig.until_state(lambda state, boot=boot: (state["state"], state["boot_id"]) == ("ready", boot), COPIES, node)
    assert (rig.answers(), rig.answers(COPIES, A), rig.answers(COPIES, B)) == (True, True, True)
    assert rig.engine_processes() == {A: 2, B: 2}


@pytest.mark.parametrize("order", [(B,), (A,), (A, B)])
def test_service_returns_after_a_reboot(rig, order):
    before, began = boots(rig), time.time()

    for node in order:
        rig.lab.ask(node, "systemctl reboot")
    for node in order:
        wait_for_reboot(rig, node, before)

    assert_all_serves_again(rig, began)
    assert rig.state().get("restarts", 0) <= 1


def test_an_update_to_another_driver_branch_is_refused_while_all_still_serves(rig, declare, updates):
    before = rig.containers()
    updates[B].offer("nvidia-driver-590-open", 1, relations="Conflicts: nvidia-driver-580-open\n")
    updates[B].offer("lab-release", 2, relations="Depends: nvidia-driver-590-open\n")

    result = declare().upgrade()

    updates[B].offer("lab-release", 3, relations="Depends: nvidia-driver-580-open\n")
    assert faults_of(result) == {("upgrade_changes_driver", B)}, result
    assert (rig.hosts[B].package("lab-release").version, rig.containers()) == ("1", before)


def test_check_lists_the_updates_and_half_a_split_is_refused(rig, declare, updates):
    before = rig.containers()
    rig.hosts[B].check_output(f"touch {NEW_FIRMWARE}")

    foretold = declare().upgrade(check=True)

    assert foretold.overview.splitlines() == [
        f"{A} is up to date.",
        f"{B}:",
        "  install lab-release",
        "  update the firmware of EC",
        "  reboot",
    ], foretold
    assert faults_of(declare().upgrade(limit=B)) == {("split_limited", "")}
    assert (rig.hosts[B].package("lab-release").version, rig.containers()) == ("1", before)


def test_no_node_reboots_into_a_kernel_with_no_module_or_with_the_kho_fault(rig, declare, updates):
    before = boots(rig)
    updates[A].offer_kernel(2, module=False)
    updates[B].offer_kernel(2, options="quiet")

    result = declare().upgrade()

    assert faults_of(result) == {("next_kernel_no_gpu", A), ("next_kernel_kho", B)}, result
    assert (boots(rig), rig.containers(), rig.state()["state"]) == (before, dict.fromkeys(PAIR, ""), "stopped")
    assert not rig.hosts[B].file(NEW_FIRMWARE).exists


def test_once_that_is_mended_they_reboot_are_verified_and_serve(rig, declare, updates):
    before = boots(rig)
    updates[A].offer_kernel(3)
    updates[B].offer_kernel(3)
    updates[B].install("lab-kernel")

    result = declare(fabric_gate_duration=1).upgrade()

    assert (result.ok, result.link) == (True, "Measured a pair with one cable."), result
    assert set(boots(rig).values()).isdisjoint(before.values())
    assert {(one["name"], one["node"]) for one in result.endpoints} == {(SPLIT, A), (COPIES, A), (COPIES, B)}


def test_the_controllers_own_node_reboots_after_the_run_and_a_second_run_verifies(rig, declare, updates):
    rig.hosts[A].check_output("echo %s > /run/boot_id", Path(BOOT_ID).read_text().strip())
    before, began = boots(rig), time.time()
    updates[A].offer_kernel(4)

    result = declare().upgrade()

    assert (result.ok, [(one["name"], one["node"]) for one in result.findings]) == (True, [("upgrade_unverified", A)])
    wait_for_reboot(rig, A, before)
    assert_all_serves_again(rig, began)
    running = [serving.run_of(host, SPLIT) for host in rig.hosts.values()]
    again = declare(fabric_gate_duration=1).upgrade()
    assert (again.ok, again.overview, len(again.endpoints)) == (True, f"{A} is up to date.\n{B} is up to date.", 3)
    assert [serving.run_of(host, SPLIT) for host in rig.hosts.values()] == running
