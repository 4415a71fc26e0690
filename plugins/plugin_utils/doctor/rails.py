"""Judges the rails as they are, whoever set them up. Two ports are joined if their addresses share a subnet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from ipaddress import IPv4Interface, IPv4Network

from ...module_utils.fabric import gids, ports
from ...module_utils.fabric.schedule import Limits, RailEnd, Schedule, schedule
from ...module_utils.findings import Finding, finding, has_fault
from .. import cabling, link_state
from .patients import Case, Node

_SET_UP = "Give it a static address that survives a reboot, as `sparkrig up` does."


@dataclass(frozen=True)
class End:
    node: str
    port: ports.RdmaPort
    cable: int
    mtu: int
    # None if it has none.
    address: IPv4Interface | None

    @property
    def interface(self) -> str:
        return self.port["interface"]


@dataclass(frozen=True)
class Fabric:
    ends: Sequence[End]
    rails: Sequence[Sequence[End]]
    findings: Sequence[Finding]

    def of(self, node: str) -> list[End]:
        return [end for end in self.ends if end.node == node]

    def joined(self, node: str) -> list[End]:
        return [end for rail in self.rails for end in rail if end.node == node]


def _ends(node: Node) -> tuple[list[End], list[Finding]]:
    cabled, found = cabling.ports_of(node.name, node.facts, node.rail_interfaces, rdma=True)
    by_name, ends = {port["interface"]: port for port in node.facts["rdma"]}, []
    for port in (port for port in cabled if port.interface in by_name):
        live = node.facts["network"]["interfaces"][port.interface]
        addresses = sorted(map(IPv4Interface, live["addresses"]), key=lambda address: address.is_link_local)
        ends.append(End(node.name, by_name[port.interface], port.cable, live["mtu"], next(iter(addresses), None)))
        if addresses and addresses[-1].is_link_local:
            found.append(finding("rail_link_local", node.name, str(addresses[-1]), "a static one", rail=port.interface))
        elif len(addresses) > 1:
            listed = ", ".join(live["addresses"])
            found.append(finding("rail_address_extra", node.name, listed, "one", rail=port.interface, cure=_SET_UP))
    return ends, found


def _subnet_text(address: IPv4Interface) -> str:
    return f"{address}, and no peer has an address in {address.network}"


def _of_end(end: End, own: Sequence[End], case: Case) -> Iterator[Finding]:
    yield from ports.judge(end.node, end.port, case.variables["fabric_gate_link_min_gbits"])
    if end.address:
        yield from gids.judge(end.node, end.port["gids"], end.interface, str(end.address.ip), case.settings.gid_index)
    elif any(other.address for other in own):
        yield finding(
            "one_rail_only", end.node, "no IPv4 address", "one on each twin", rail=end.interface, cure=_SET_UP
        )
    else:
        yield finding("rail_address_missing", end.node, "no IPv4 address", "one", rail=end.interface, cure=_SET_UP)


def _of_rail(rail: Sequence[End], case: Case) -> Iterator[Finding]:
    first, largest = rail[0], max(end.mtu for end in rail)
    if len(rail) == 1 and first.address and not (case.absent or first.address.is_link_local):
        cure = "Give the port at the other end of the cable an address in that subnet."
        measured = _subnet_text(first.address)
        yield finding("rail_unreachable", first.node, measured, "a peer", rail=first.interface, cure=cure)
    for end in (end for end in rail if end.mtu < largest):
        cure = f"Set an MTU of {largest} there, in a way that survives a reboot, as `sparkrig up` does."
        yield finding(
            "mtu_mismatch", end.node, f"MTU {end.mtu}", f"{largest}, as its peer", rail=end.interface, cure=cure
        )


def _paired(ends: Sequence[End]) -> list[list[End]]:
    """Where a node has several ports in one subnet, they pair with the peer's in order."""
    rails: dict[tuple[IPv4Network, int], list[End]] = {}
    earlier: Counter[tuple[str, IPv4Network]] = Counter()
    for end in ends:
        if end.address:
            rails.setdefault((end.address.network, earlier[end.node, end.address.network]), []).append(end)
            earlier[end.node, end.address.network] += 1
    return list(rails.values())


def read(case: Case) -> Fabric:
    ends, found = [], []
    for node in case.nodes if case.uses_rdma else ():
        own, problems = _ends(node)
        ends += own
        found += problems + [one for end in own for one in _of_end(end, own, case)]
        subnets = Counter(end.address.network for end in own if end.address and not end.address.is_link_local)
        shared = [str(subnet) for subnet, count in subnets.items() if count > 1]
        found += [finding("rails_share_subnet", node.name, subnet, "a subnet for each rail") for subnet in shared]
    rails = _paired(ends)
    found += [one for rail in rails for one in _of_rail(rail, case)]
    joined = [rail for rail in rails if len(rail) > 1]
    if small := [rail[0] for rail in joined if max(end.mtu for end in rail) < case.settings.rail_mtu]:
        found.append(finding("mtu_small", "", f"MTU {small[0].mtu}", str(case.settings.rail_mtu)))
    return Fabric(ends, joined, found)


def tests(case: Case, fabric: Fabric, *, measure: bool) -> tuple[Schedule | None, str, list[Finding]]:
    """The steps that try the rails, what they amount to, and what they leave out."""
    if not case.uses_rdma:
        return None, "RDMA not checked: " + ("one node" if case.settings.transport == "roce" else "tcp") + ".", []
    ends: dict[str, list[RailEnd]] = {}
    for number, rail in enumerate(fabric.rails):
        for end in rail:
            address = str(end.address and end.address.ip)
            own = RailEnd(interface=end.interface, address=address, cable=end.cable, rail=number)
            ends.setdefault(end.node, []).append(own)
    names = (field.name for field in fields(Limits) if f"fabric_gate_{field.name}" in case.variables)
    limits = Limits(**{name: case.variables[f"fabric_gate_{name}"] for name in names})
    lacking = [node.name for node in case.nodes if "ib_write_bw" not in node.seen["machine"]["programs"]]
    busy = link_state.busy(ends, case.facts, limits)
    is_sound = bool(ends) and not has_fault(fabric.findings, case.settings.waived_findings)
    obstacles = {
        "Mend the other findings, and run again.": not is_sound,
        "Run again without --no-measure.": not measure,
        f"Run `sudo apt install perftest` on {', '.join(lacking)}.": bool(lacking),
        "Run again when the link is idle.": bool(busy),
    }
    cure = next((cure for cure, holds in obstacles.items() if holds), "")
    steps = schedule(ends, limits, measure=not cure) if is_sound else None
    unmeasured = finding("not_checked", "", "the link's speed was not measured", "a figure for each rail", cure=cure)
    return (steps, "Not measured.", [unmeasured]) if cure else (steps, "Measured.", [])
