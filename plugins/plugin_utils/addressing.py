"""A subnet for each rail and an address for each end. Whatever is valid already is kept."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import IPv4Interface, IPv4Network
from itertools import chain, islice

from ..module_utils.fabric.rail_change import RECORD
from ..module_utils.findings import Finding, FindingError, finding
from ..module_utils.node_facts import NodeFacts
from .cabling import Port, static_addresses

# NVIDIA's own guide starts at 192.168.100.10.
POOL = [IPv4Network(f"{start}.{third}.0/24") for start in ("192.168", "10.213") for third in range(100, 200)]
FIRST_HOST = 10
Held = Mapping[str, IPv4Interface | None]


def remembered(facts: NodeFacts) -> dict[str, str]:
    return dict(facts["records"].get(RECORD, {}).get("addresses", {}))


def _held(facts: NodeFacts, interface: str) -> IPv4Interface | None:
    if interface in remembered(facts):
        return IPv4Interface(remembered(facts)[interface])
    return next(iter(static_addresses(facts, interface)), None)


def _other_networks(facts: NodeFacts, ports: Sequence[Port]) -> Iterator[tuple[IPv4Network, str]]:
    ours = {port.interface for port in ports} | remembered(facts).keys()
    for route in facts["network"]["routes"]:
        if route["destination"] != "default" and route["interface"] not in ours:
            network = IPv4Network(route["destination"], strict=False)
            # Anything wider is a VPN's stand-in for the default route.
            if network.prefixlen >= 8:
                yield network, route["interface"]


def _hosts(subnet: IPv4Network, held: Held, like: Held) -> dict[str, IPv4Interface]:
    """`like` is the first rail, whose host numbers are reused so that a node ends in one number everywhere."""

    def at(number: int) -> IPv4Interface:
        return IPv4Interface((int(subnet.network_address) + number, subnet.prefixlen))

    def usable(address: IPv4Interface | None) -> bool:
        edges = (subnet.network_address, subnet.broadcast_address) if subnet.prefixlen < 31 else ()
        return bool(
            address and address.network == subnet and address.ip not in edges and address not in chosen.values()
        )

    chosen: dict[str, IPv4Interface] = {}
    echoes = {node: at(int(a.ip) - int(a.network.network_address)) for node, a in like.items() if a}
    for preferred in (held, echoes):
        for node in sorted(held):
            if node not in chosen and (address := preferred.get(node)) and usable(address):
                chosen[node] = address
    for node in sorted(held.keys() - chosen.keys()):
        numbers = chain(range(FIRST_HOST, subnet.num_addresses), range(FIRST_HOST))
        chosen[node] = next(address for address in map(at, numbers) if usable(address))
    return chosen


class _Chooser:
    def __init__(self, facts: Mapping[str, NodeFacts], ports: Mapping[str, Sequence[Port]]) -> None:
        self.node_count = len(ports)
        self.others = [(node, *other) for node in sorted(ports) for other in _other_networks(facts[node], ports[node])]

    def is_roomy(self, subnet: IPv4Network) -> bool:
        return len(list(islice(subnet.hosts(), self.node_count))) == self.node_count

    def is_free(self, subnet: IPv4Network, taken: Sequence[IPv4Network | None]) -> bool:
        busy = [*filter(None, taken), *(network for _, network, _ in self.others)]
        return self.is_roomy(subnet) and not any(subnet.overlaps(network) for network in busy)

    def check(self, subnets: Sequence[IPv4Network], rail_count: int) -> list[Finding]:
        found = [
            finding("rail_subnet_overlap", node, f"{subnet} overlaps {network} on {interface}", "an unused subnet")
            for subnet in subnets[:rail_count]
            for node, network, interface in self.others
            if subnet.overlaps(network)
        ]
        if len(subnets) < rail_count or not all(map(self.is_roomy, subnets[:rail_count])):
            expected = f"{rail_count} subnets with room for {self.node_count} nodes"
            found.append(finding("bad_setting", "", f"sparkrig_rail_subnets: {', '.join(map(str, subnets))}", expected))
        return found

    def choose(self, held_by_rail: Sequence[Held]) -> list[IPv4Network]:
        kept: list[IPv4Network | None] = []
        for held in held_by_rail:
            by_use = Counter(address.network for address in held.values() if address).most_common()
            kept.append(next((subnet for subnet, _ in by_use if self.is_free(subnet, kept)), None))
        for number, subnet in enumerate(kept):
            kept[number] = subnet or next((fresh for fresh in POOL if self.is_free(fresh, kept)), None)
        if None in kept:
            raise FindingError(finding("rail_subnet_overlap", "", "every default subnet is in use", "an unused subnet"))
        return list(filter(None, kept))


def assign(
    facts: Mapping[str, NodeFacts], ports: Mapping[str, Sequence[Port]], wanted: Sequence[IPv4Network]
) -> tuple[list[dict[str, IPv4Interface]], list[Finding]]:
    """For each rail, the address of each node."""
    rail_count = len(ports[min(ports)])
    held = [{n: _held(facts[n], ports[n][rail].interface) for n in sorted(ports)} for rail in range(rail_count)]
    chooser = _Chooser(facts, ports)
    if wanted and (found := chooser.check(wanted, rail_count)):
        return [], found
    try:
        subnets = wanted[:rail_count] or chooser.choose(held)
    except FindingError as error:
        return [], [error.finding]
    rails: list[dict[str, IPv4Interface]] = []
    for subnet, on_rail in zip(subnets, held, strict=True):
        rails.append(_hosts(subnet, on_rail, rails[0] if rails else {}))
    return rails, []
