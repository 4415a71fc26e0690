"""The gate's first step: every rail has its RoCE v2 GID."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ..findings import Finding, finding
from ..waiting import wait_until
from . import gids, ports

Tables = Mapping[str, Sequence[gids.Gid]]
Rails = Sequence[Mapping[str, str | None]]


class GidReport(TypedDict):
    gids: list[gids.Gid]
    findings: list[Finding]


def _judge(node: str, tables: Tables, rails: Rails, pinned_index: int | None) -> GidReport:
    report = GidReport(gids=[], findings=[])
    if not rails:
        report["findings"].append(finding("no_cable", node, "no active RDMA port", "at least one"))
    for rail in rails:
        interface, address = rail["interface"] or "", rail.get("address") or ""
        if interface not in tables:
            measured = f"RDMA interfaces: {', '.join(tables) or 'none'}"
            report["findings"].append(finding("rdma_port_missing", node, measured, interface, rail=interface))
            continue
        report["findings"] += gids.judge(node, tables[interface], interface, address, pinned_index)
        if chosen := gids.select(tables[interface], interface, address):
            report["gids"].append(chosen)
    return report


def check(node: str, rails: Rails = (), pinned_index: int | None = None, wait: float = 5) -> GidReport:
    """Check the given rails, or all that are active. The kernel adds a GID a moment after its address."""

    def look() -> GidReport:
        found = ports.read()
        active = [{"interface": port["interface"]} for port in found if port["active"]]
        return _judge(node, {port["interface"]: port["gids"] for port in found}, rails or active, pinned_index)

    wait_until(lambda: not look()["findings"], wait, interval=0.5)
    return look()


def check_saved(node: str, output: str, rails: Rails = (), pinned_index: int | None = None) -> GidReport:
    """Check a saved show_gids table. It lists uncabled ports too, so by default only addressed ones are judged."""
    tables: dict[str, list[gids.Gid]] = {}
    for entry in gids.parse_show_gids(output):
        tables.setdefault(entry["interface"], []).append(entry)
    if not tables:
        cure = "Give the output of show_gids."
        return GidReport(gids=[], findings=[finding("gid_missing", node, "no GID row", "a GID table", cure=cure)])
    addressed = [name for name, table in tables.items() if any(entry["address"] for entry in table)]
    return _judge(node, tables, rails or [{"interface": name} for name in addressed or tables], pinned_index)
