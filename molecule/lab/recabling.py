"""Gives the containers of the scenario cabling other cables, and rails that nobody has set up."""

from collections.abc import Iterable

from .containers import Containers
from .machine import run
from .nodes import Lab
from .scenarios import Wire

FORGET = (
    "rm -rf /etc/netplan/* /etc/NetworkManager/system-connections/* /var/lib/sparkrig/records /run/sparkrig"
    " && netplan generate && nmcli connection reload"
)


def start_afresh(lab: Lab, wires: Iterable[Wire]) -> None:
    assert isinstance(lab.machines, Containers)
    for lock_file in lab.inventory.glob("*.lock.yml"):
        lock_file.unlink()
    for node in lab.nodes:
        run("ssh", "-F", lab.ssh_config, f"root@{node}", FORGET)
    lab.machines.recable(wires)
    # NetworkManager switches a new port on, and the stand-in follows.
    settle = "while ip -brief link | grep -q '^en.* DOWN'; do sleep 0.2; done; lab-fault clear"
    for node in lab.nodes:
        run("ssh", "-F", lab.ssh_config, f"root@{node}", settle, timeout=60)
