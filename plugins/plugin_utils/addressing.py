"""A subnet for each rail and an address for each end. Whatever is valid already is kept."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Interface, IPv4Network
from itertools import chain, islice

from ..module_utils.fabric.rail_change import RECORD
from ..module_utils.findings import Finding, FindingError, finding
from ..module_utils.node_facts import NodeFacts
from .cabling import static_addresses
from .topology import JoinedPorts

# NVIDIA's own guide starts at 192.168.100.10.
POOL = [IPv4Network(f"{start}.{third}.0/24") for start in ("192.168", "10.213") for third in range(100, 200)]
FIRST_HOST = 10
# By node, then by interface.
Locked = Mapping[str, Mapping[str, IPv4Interface]]
Held = Mapping[str, IPv4Interface | None]


@dataclass(frozen=True)
class Addressed:
    addresses: dict[str, IPv4Interface]
    # Why the subnet that the rail had cannot stay.
    objection: str


def _recorded(facts: NodeFacts) -> dict[str, IPv4Interface]:
    return {name: IPv4Interface(cidr) for name, cidr in facts["records"].get(RECORD, {}).get("addresses", {}).items()}


def _held(facts: NodeFacts, interface: str, locked: Mapping[str, IPv4Interface]) -> IPv4Interface | None:
    """While our file stands, another live address is drift. Without it, that address is the owner's choice."""
    live, recorded = static_addresses(facts, interface), _recorded(facts).get(interface)
    known = recorded or locked.get(interface)
    return known if not live or known in live or (recorded and facts["netplan"]["ours"]) else live[0]


def _other_networks(facts: NodeFacts, rails: Collection[str]) -> Iterator[tuple[IPv4Network, str]]:
    ours = {*rails, *_recorded(facts)}
    for route in facts["network"]["routes"]:
        if route["destination"] != "default" and route["interface"] not in ours:
            network = IPv4Network(route["destination"], strict=False)
            # Anything wider is a VPN's stand-in for the default route.
            if network.prefixlen >= 8:
                yield network, route["interface"]


def _host_number(address: IPv4Interface) -> int:
    return int(address.ip) - int(address.network.network_address)


class _Chooser:
    def __init__(self, facts: Mapping[str, NodeFacts], rails: Sequence[JoinedPorts], locked: Locked) -> None:
        self.rails = rails
        self.held = [{n: _held(facts[n], p.interface, locked.get(n, {})) for n, p in rail.items()} for rail in rails]
        # What sparkrig has given out before, to nodes that have left the inventory too.
        self.locked = {node: list(locked.get(node, {}).values()) for node in {*locked, *facts}}
        self.given = self.locked | {node: [*_recorded(facts[node]).values(), *self.locked[node]] for node in facts}
        self.others = [
            (node, *other)
            for node in sorted(facts)
            for other in _other_networks(facts[node], [rail[node].interface for rail in rails if node in rail])
        ]
        self.number_of = self._number_nodes(facts.keys())

    def _number_nodes(self, nodes: Collection[str]) -> dict[str, int]:
        """Where it can, a node ends in the same number on every rail."""
        known = {
            node: [*filter(None, (held.get(node) for held in self.held)), *self.given.get(node, ())]
            for node in {*nodes, *self.given}
        }
        numbers = {node: _host_number(addresses[0]) for node, addresses in known.items() if addresses}
        free = (number for number in range(FIRST_HOST, 2**24) if number not in numbers.values())
        return numbers | {node: next(free) for node in sorted(nodes - numbers.keys())}

    def _is_roomy(self, subnet: IPv4Network, rail: JoinedPorts) -> bool:
        return len(list(islice(subnet.hosts(), len(rail)))) == len(rail)

    def objection(self, subnet: IPv4Network, rail: JoinedPorts, taken: Sequence[IPv4Network | None]) -> str:
        for node, network, interface in self.others:
            if subnet.overlaps(network):
                return f"{subnet} overlaps {network} on {interface} of {node}"
        if any(subnet.overlaps(other) for other in filter(None, taken)):
            return f"another rail uses {subnet} too, and each needs a subnet of its own"
        return "" if self._is_roomy(subnet, rail) else f"{subnet} has no room for {len(rail)} nodes"

    def check(self, subnets: Sequence[IPv4Network]) -> list[Finding]:
        found = [
            finding(
                "rail_subnet_overlap",
                node,
                f"{subnet} overlaps {network} on {interface}",
                "an unused subnet",
                rail=rail[node].interface if node in rail else "",
            )
            for subnet, rail in zip(subnets, self.rails, strict=False)
            for node, network, interface in self.others
            if subnet.overlaps(network)
        ]
        if len(subnets) < len(self.rails) or not all(map(self._is_roomy, subnets, self.rails)):
            expected = f"{len(self.rails)} subnets with room for {len(self.rails[0])} nodes"
            found.append(finding("bad_setting", "", f"sparkrig_rail_subnets: {', '.join(map(str, subnets))}", expected))
        return found

    def in_use(self, held: Held) -> list[IPv4Network]:
        """The most used first, and those of known nodes before any that newcomers bring."""
        uses = Counter(address.network for address in held.values() if address)
        locked, given = ({a.network for n, a in held.items() if a and a in of[n]} for of in (self.locked, self.given))
        return sorted(uses, key=lambda subnet: (subnet not in locked, subnet not in given, -uses[subnet]))

    def hand_out(self, wanted: Sequence[IPv4Network]) -> list[IPv4Network]:
        """In order, except on a ring: a newcomer changes the order of its rails."""
        left = list(wanted[: len(self.rails)])
        if len({frozenset(rail) for rail in self.rails}) < 2:
            return left
        kept: dict[int, IPv4Network] = {}
        for number in self._settled_first():
            for subnet in [subnet for subnet in self.in_use(self.held[number]) if subnet in left][:1]:
                kept[number] = left.pop(left.index(subnet))
        return [kept.get(number) or left.pop(0) for number in range(len(self.rails))]

    def _settled_first(self) -> list[int]:
        """A subnet that all ends of a rail agree on goes to that rail."""
        return sorted(range(len(self.rails)), key=lambda n: len({a and a.network for a in self.held[n].values()}) > 1)

    def choose(self) -> list[IPv4Network]:
        kept: list[IPv4Network | None] = [None] * len(self.rails)
        # After a cable has moved to the other cage, no port holds the subnets of before.
        earlier = [address.network for node in sorted(self.given) for address in self.given[node]]
        for offers in ([self.in_use(held) for held in self.held], [[*earlier, *POOL]] * len(kept)):
            for number in self._settled_first():
                free = (subnet for subnet in offers[number] if not self.objection(subnet, self.rails[number], kept))
                kept[number] = kept[number] or next(free, None)
        if None in kept:
            raise FindingError(finding("rail_subnet_overlap", "", "every default subnet is in use", "an unused subnet"))
        return list(filter(None, kept))

    def hosts(self, subnet: IPv4Network, held: Held) -> dict[str, IPv4Interface]:
        edges = (subnet.network_address, subnet.broadcast_address) if subnet.prefixlen < 31 else ()
        chosen: dict[str, IPv4Interface] = {}

        def at(number: int) -> IPv4Interface:
            return IPv4Interface((int(subnet.network_address) + number, subnet.prefixlen))

        def offer(node: str, address: IPv4Interface | None) -> None:
            if address and address.network == subnet and address.ip not in edges and address not in chosen.values():
                chosen.setdefault(node, address)

        # The lock file comes first: a newcomer may bring the addresses and the records of another cluster.
        here = {node: address for node, address in sorted(held.items()) if address and address.network == subnet}
        offers = [
            (node, address)
            for known in (self.locked, self.given)
            for node in sorted(held)
            for address in known[node]
            if here.get(node, address) == address
        ]
        for node, address in (*offers, *here.items(), *((node, at(self.number_of[node])) for node in sorted(held))):
            offer(node, address)
        for node in sorted(held.keys() - chosen.keys()):
            numbers = chain(range(FIRST_HOST, subnet.num_addresses), range(FIRST_HOST))
            while node not in chosen:
                offer(node, at(next(numbers)))
        return chosen


def assign(
    facts: Mapping[str, NodeFacts], rails: Sequence[JoinedPorts], wanted: Sequence[IPv4Network], locked: Locked
) -> tuple[list[Addressed], list[Finding]]:
    chooser = _Chooser(facts, rails, locked)
    if wanted and (found := chooser.check(wanted)):
        return [], found
    try:
        subnets = chooser.hand_out(wanted) if wanted else chooser.choose()
    except FindingError as error:
        return [], [error.finding]
    addressed = []
    for subnet, rail, held in zip(subnets, rails, chooser.held, strict=True):
        others = [other for other in subnets if other != subnet]
        had = chooser.in_use(held)
        objections = [chooser.objection(old, rail, others) for old in had if old != subnet]
        if len(had) > 1 and set(had) <= set(subnets):
            objections = ["the twins are addressed crosswise, which NCCL cannot use unless you waive rails_crossed"]
        addressed.append(Addressed(chooser.hosts(subnet, held), next(iter(objections), "")))
    return addressed, []
