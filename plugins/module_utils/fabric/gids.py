"""GID tables: which entry carries a rail's IPv4 address over RoCE v2."""

import ipaddress
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from .. import files
from ..findings import Finding, finding

_UNUSED = (ipaddress.IPv6Address("::"), ipaddress.IPv6Address("fe80::"))
_SHOW_GIDS_ROW = re.compile(
    r"^\s*(\S+)\s+\d+\s+(\d+)\s+((?:[0-9a-f]{4}:){7}[0-9a-f]{4})\s+(?:[\d.]+\s+)?v([12])[ \t]*(\S*)", re.MULTILINE
)


class Gid(TypedDict):
    device: str
    index: int
    gid: str
    # The IPv4 address that the GID maps, if it maps one.
    address: str
    version: int
    interface: str


def _entry(device: str, index: str, gid: str, version: int, interface: str) -> Gid:
    address = str(ipaddress.IPv6Address(gid).ipv4_mapped or "")
    return Gid(device=device, index=int(index), gid=gid, address=address, version=version, interface=interface)


def read_table(device: Path) -> list[Gid]:
    port = device / "ports/1"
    table = []
    for slot in port.glob("gids/*"):
        gid = files.read_value(slot)
        if gid and ipaddress.IPv6Address(gid) not in _UNUSED:
            version = 2 if files.read_value(port / "gid_attrs/types" / slot.name) == "RoCE v2" else 1
            interface = files.read_value(port / "gid_attrs/ndevs" / slot.name)
            table.append(_entry(device.name, slot.name, gid, version, interface))
    return sorted(table, key=lambda entry: entry["index"])


def parse_show_gids(text: str) -> list[Gid]:
    return [
        _entry(device, index, gid, int(version), interface)
        for device, index, gid, version, interface in _SHOW_GIDS_ROW.findall(text.replace("\r", "\n"))
    ]


def select(table: Sequence[Gid], interface: str, address: str = "") -> Gid | None:
    """The rail's entry. With no address given, any IPv4 one will do except a self-assigned 169.254 address."""
    for entry in table:
        held = entry["address"]
        fits = held == address if address else held and not held.startswith("169.254.")
        if fits and entry["version"] == 2 and entry["interface"] == interface:
            return entry
    return None


def judge(node: str, table: Sequence[Gid], interface: str, address: str, pinned: int | None) -> list[Finding]:
    chosen = select(table, interface, address)
    if chosen is None:
        entries = [f"{entry['index']}: {entry['address'] or entry['gid']} v{entry['version']}" for entry in table]
        measured = f"GID table holds {', '.join(entries) or 'nothing'}"
        expected = f"a RoCE v2 entry for {address or 'a static IPv4 address'}"
        return [finding("gid_missing", node, measured, expected, rail=interface)]
    if pinned is not None and pinned != chosen["index"]:
        measured = f"{chosen['address']} is at index {chosen['index']}"
        return [finding("gid_pin_wrong", node, measured, f"the pinned index {pinned}", rail=interface)]
    return []
