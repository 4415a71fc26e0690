"""RDMA ports, found through sysfs whatever their names."""

import json
from pathlib import Path
from typing import TypedDict

from .. import files
from ..command import run
from ..findings import Finding, finding
from . import gids

INFINIBAND = Path("/sys/class/infiniband")
PCIE_WIDTH = 4


class RdmaPort(TypedDict):
    device: str
    interface: str
    # Ports that share a cage share a cable.
    cage: str
    pci_address: str
    active: bool
    link_gbits: float
    pcie_width: int | None
    gids: list[gids.Gid]
    # Programs with an open queue pair.
    users: list[str]


def _users() -> dict[str, set[str]]:
    outcome = run("rdma", "-j", "resource", "show", "qp")
    users: dict[str, set[str]] = {}
    for pair in json.loads(outcome.stdout or "[]") if outcome.ok else []:
        if "pid" in pair:
            users.setdefault(pair.get("ifname", ""), set()).add(pair.get("comm", f"process {pair['pid']}"))
    return users


def _port(device: Path, users: set[str]) -> RdmaPort:
    table = gids.read_table(device)
    function = device / "device"
    # Soft-RoCE has no PCI function, so only its GID table names its interface.
    names = sorted(path.name for path in function.glob("net/*")) or [entry["interface"] for entry in table]
    interface = names[0] if names else ""
    return RdmaPort(
        device=device.name,
        interface=interface,
        cage=files.read_value(function / "net" / interface / "phys_port_name"),
        pci_address=function.resolve().name if function.exists() else "",
        active="ACTIVE" in files.read_value(device / "ports/1/state"),
        link_gbits=float(files.read_value(device / "ports/1/rate").partition(" ")[0] or 0),
        pcie_width=files.read_number(function / "current_link_width"),
        gids=table,
        users=sorted(users),
    )


def read() -> list[RdmaPort]:
    """In rail order: by cage, then by PCI address. Names would sort the second rail first."""
    devices = list(INFINIBAND.glob("*"))
    users = _users() if devices else {}
    found = (_port(device, users.get(device.name, set())) for device in devices)
    return sorted(
        (port for port in found if port["interface"]),
        key=lambda port: (port["cage"], port["pci_address"], port["device"]),
    )


def judge(node: str, port: RdmaPort, min_link_gbits: float) -> list[Finding]:
    found = []
    if port["link_gbits"] < min_link_gbits:
        figures = f"{port['link_gbits']:g} Gb/s", f"{min_link_gbits:g} Gb/s"
        found.append(finding("link_speed_low", node, *figures, rail=port["interface"]))
    if port["pcie_width"] and port["pcie_width"] < PCIE_WIDTH:
        found.append(finding("pcie_narrow", node, f"x{port['pcie_width']}", f"x{PCIE_WIDTH}", rail=port["interface"]))
    return found
