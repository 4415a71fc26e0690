"""What only a node with a kernel of its own can show. No controller runs."""

import time

import pytest

from lab import serving
from lab.faults import SPLIT, until
from lab.scenarios import PAIR, A, B

OLLAMA = "chat"


def assert_all_serves_again(rig, began):
    state = rig.until_ready(began)
    for node in PAIR:
        boot = rig.boot_of(node)
        rig.until_state(lambda state, boot=boot: (state["state"], state["boot_id"]) == ("ready", boot), OLLAMA, node)
    assert (state["boot_id"], rig.answers(), rig.engine_processes()) == (rig.boot_of(A), True, {A: 1, B: 1})


def reboot(rig, node):
    rig.lab.ask(node, "systemctl reboot")


def cut_power(rig, node):
    rig.lab.machines.monitor(node, "system_reset")


@pytest.mark.parametrize(
    "falls",
    [{A: cut_power, B: reboot}, {B: cut_power}],
    ids=["both", "the worker"],
)
def test_service_returns_with_no_manual_step(rig, falls):
    before, began = {node: rig.boot_of(node) for node in falls}, rig.now()

    for node, fall in falls.items():
        fall(rig, node)
    for node in falls:
        until(lambda node=node: rig.boot_of(node) not in ("", before[node]), lambda: "a new boot")
        rig.lab.wait_for(node)

    assert_all_serves_again(rig, began)
    assert all(host.service(serving.unit_of(SPLIT)).is_running for host in rig.hosts.values())


def test_the_memory_guard_spares_a_busy_node(rig):
    before, host = (rig.containers(), rig.state(OLLAMA)), rig.hosts[A]
    size = int((rig.available_gib(A) - 3.4) * 2**30)
    host.check_output("systemd-run --unit=busy python3 -c %s", f"import time; kept = b'x' * {size}; time.sleep(900)")
    try:
        until(lambda: rig.available_gib(A) < 3.5, lambda: rig.available_gib(A))
        time.sleep(15)

        assert rig.available_gib(A) < 3.6
        assert ((rig.containers(), rig.state(OLLAMA)), rig.answers()) == (before, True)
    finally:
        host.check_output("systemctl stop busy")


def test_it_ends_an_engine_that_leaks_before_the_kernel_must_end_anything(rig):
    host, began = rig.hosts[A], rig.now()
    sshd, neighbour = host.check_output("systemctl show --value -p MainPID ssh"), rig.state(OLLAMA)

    rig.mood("leak")

    (cause,) = rig.until_noticed(began)["findings"]
    assert (cause["name"], cause["node"], SPLIT in cause["measured"]) == ("memory_exhausted", A, True)
    assert_all_serves_again(rig, began)
    assert host.check_output("grep '^oom_kill ' /proc/vmstat") == "oom_kill 0"
    assert (host.check_output("systemctl show --value -p MainPID ssh"), rig.state(OLLAMA)) == (sshd, neighbour)
