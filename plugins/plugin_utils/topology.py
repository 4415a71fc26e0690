"""Which ports are joined into each rail, and the shape that this gives the cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations
from typing import Literal

from ..module_utils.fabric.survey import Survey
from ..module_utils.findings import Finding, FindingError, finding
from ..module_utils.node_facts import NodeFacts
from .cabling import Port, static_addresses

Shape = Literal["single", "no_rails", "pair", "ring", "switch"]
Ports = Mapping[str, Sequence[Port]]
# One subnet: each node's port on it.
JoinedPorts = dict[str, Port]
SUPPORTED = "a pair, a ring of three, or one cable from each node to one switch"


@dataclass(frozen=True)
class Topology:
    shape: Shape
    rails: list[JoinedPorts] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def describe(self, node_count: int) -> str:
        cables = len({rail[min(rail)].cable for rail in self.rails})
        return {
            "single": "one node",
            "no_rails": f"{node_count} nodes without rails",
            "pair": f"a pair with {'one cable' if cables == 1 else f'{cables} cables'}",
            "ring": "a ring of three",
            "switch": f"{node_count} nodes on a switch",
        }[self.shape]


class Wiring:
    """What a survey heard. Twins share a wire, so a port may hear both ports of the cage that it is cabled to."""

    def __init__(self, ports: Ports, surveys: Mapping[str, Survey | None]) -> None:
        self._ports = ports
        self._heard: dict[tuple[str, str], set[tuple[str, str]]] = {
            (node, port.interface): set() for node in ports for port in ports[node]
        }
        taken = [survey for node in ports if (survey := surveys.get(node)) and survey["node"] == node]
        if len(taken) < len(ports) or len({survey["token"] for survey in taken}) > 1:
            return
        for survey in taken:
            for interface, senders in survey["heard"].items():
                for far_node, far_interface in senders:
                    near, far = (survey["node"], interface), (far_node, far_interface)
                    if near in self._heard and far in self._heard and far_node != survey["node"]:
                        self._heard[near].add(far)
                        self._heard[far].add(near)

    @property
    def is_complete(self) -> bool:
        return all(self._heard.values())

    @property
    def is_silent(self) -> bool:
        return not any(self._heard.values())

    def _far_ports(self, node: str, port: Port) -> set[tuple[str, str]]:
        """A port that is switched off hears nothing, and leads where its twin does."""
        twins = [own for own in self._ports[node] if own.cable == port.cable]
        return self._heard[node, port.interface] or {far for t in twins for far in self._heard[node, t.interface]}

    def peers(self, node: str, port: Port) -> set[str]:
        return {far_node for far_node, _ in self._far_ports(node, port)}

    def may_join(self, node: str, port: Port, far_node: str, far_port: Port) -> bool:
        if self._heard[node, port.interface] and self._heard[far_node, far_port.interface]:
            return (far_node, far_port.interface) in self._heard[node, port.interface]
        own_cage = [own for own in self._ports[node] if own.cable == port.cable]
        far_cage = {(far_node, far.interface) for far in self._ports[far_node] if far.cable == far_port.cable}
        return self.is_silent or any(self._heard[node, own.interface] & far_cage for own in own_cage)

    def describe(self) -> str:
        return "; ".join(
            f"{node}: "
            + (", ".join(f"{p.interface} to {' and '.join(sorted(self.peers(node, p))) or 'no node'}" for p in own))
            for node, own in self._ports.items()
        )


def _as_addressed(first: str, node: str, ports: Ports, facts: Mapping[str, NodeFacts]) -> list[Sequence[Port]]:
    """The order in which the owner's subnets pair a node's ports with the first node's, if they do."""

    def subnets(of: str) -> list[str]:
        return [" ".join(str(a.network) for a in static_addresses(facts[of], p.interface)) for p in ports[of]]

    order = subnets(first)
    if "" in order or len(set(order)) != len(order) or set(subnets(node)) != set(order):
        return []
    return [[ports[node][subnets(node).index(subnet)] for subnet in order]]


def _join(ports: Ports, facts: Mapping[str, NodeFacts], wiring: Wiring, straighten: bool) -> list[JoinedPorts]:
    """Rails that each pass through all of these nodes, in the order of the first node's ports."""
    first = next(iter(ports))

    def facing(node: str) -> Sequence[Port]:
        usual = [*_as_addressed(first, node, ports, facts), ports[node]]
        orders = usual[::-1] if straighten and not wiring.is_silent else usual
        for order in (*orders, *(permutations(ports[node]) if not wiring.is_silent else ())):
            if all(wiring.may_join(first, near, node, far) for near, far in zip(ports[first], order, strict=True)):
                return order
        raise FindingError(finding("cabling_unsupported", "", wiring.describe(), SUPPORTED))

    ordered = {node: ports[node] if node == first else facing(node) for node in ports}
    return [{node: own[place] for node, own in ordered.items()} for place in range(len(ports[first]))]


def _crossings(rails: Sequence[JoinedPorts], facts: Mapping[str, NodeFacts]) -> list[Finding]:
    """NCCL connects each node's first device to the peer's first, and so on, whatever their addresses."""

    def place(node: str, port: Port) -> int:
        used = {rail[node].interface for rail in rails}
        return [p["interface"] for p in facts[node]["rdma"] if p["interface"] in used].index(port.interface)

    found = []
    for rail in rails:
        first = next(iter(rail))
        for node, port in rail.items():
            if place(node, port) != place(first, rail[first]):
                partner = next(r[first] for r in rails if place(first, r[first]) == place(node, port))
                joined = (f"it leads to {end.interface} of {first}" for end in (rail[first], partner))
                found.append(finding("rails_crossed", node, *joined, rail=port.interface))
    return found


def _ring(ports: Ports, facts: Mapping[str, NodeFacts], wiring: Wiring) -> list[JoinedPorts] | None:
    def toward(node: str, peer: str) -> list[Port]:
        return [port for port in ports[node] if wiring.peers(node, port) == {peer}]

    if len(ports) != 3 or any(2 * len(toward(one, other)) != len(ports[one]) for one, other in permutations(ports, 2)):
        return None
    cables = ({one: toward(one, other), other: toward(other, one)} for one, other in combinations(ports, 2))
    return [rail for cable in cables for rail in _join(cable, facts, wiring, straighten=False)]


def _is_one_switch(ports: Ports, wiring: Wiring) -> bool:
    everyone_hears = all(len(wiring.peers(node, port)) == len(ports) - 1 for node in ports for port in ports[node])
    return not any(port.cable for own in ports.values() for port in own) and (everyone_hears or wiring.is_silent)


def _find(ports: Ports, facts: Mapping[str, NodeFacts], wiring: Wiring, rdma: bool, straighten: bool) -> Topology:
    if len({len(own) for own in ports.values()}) > 1:
        named = "; ".join(f"{node}: {', '.join(p.interface for p in own) or 'none'}" for node, own in ports.items())
        seen = named if wiring.is_silent else wiring.describe()
        raise FindingError(finding("cabling_unsupported", "", seen, "as many rails on every node"))
    if len(ports) < 2 or not any(ports.values()):
        return Topology("single" if len(ports) < 2 else "no_rails")
    if ring := _ring(ports, facts, wiring):
        return Topology("ring", ring)
    if rdma and len(ports) > 2 and not _is_one_switch(ports, wiring):
        raise FindingError(finding("cabling_unsupported", "", wiring.describe(), SUPPORTED))
    rails = _join(ports, facts, wiring, straighten and rdma)
    return Topology("pair" if len(ports) == 2 else "switch", rails, _crossings(rails, facts) if rdma else [])


def find(ports: Ports, facts: Mapping[str, NodeFacts], wiring: Wiring, *, rdma: bool, straighten: bool) -> Topology:
    """`straighten` pairs ports as NCCL does wherever the cables allow, even if the owner addressed them otherwise."""
    try:
        return _find(ports, facts, wiring, rdma, straighten)
    except FindingError as error:
        return Topology("no_rails", findings=[error.finding])
