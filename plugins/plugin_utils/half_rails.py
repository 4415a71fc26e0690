"""Finds the working rails that a run with --limit would break, by changing only some of their ends."""

from collections.abc import Iterable, Mapping, Sequence
from ipaddress import IPv4Interface, IPv4Network

from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts
from .fabric_plan import Rail
from .plan import Plan


def _subnets(cidrs: Iterable[str]) -> set[IPv4Network]:
    return {IPv4Interface(cidr).network for cidr in cidrs}


def _breakage(rail: Rail, mtu: int, own: NodeFacts, far_rail: Rail, peer: NodeFacts) -> str:
    """Say how the planned settings of this end would part it from an end that stays as it is."""
    near = own["network"]["interfaces"][rail["interface"]]
    far = peer["network"]["interfaces"][far_rail["interface"]]
    if not _subnets(near["addresses"]) & _subnets(far["addresses"]):
        return ""
    if not _subnets([rail["cidr"]]) & _subnets(far["addresses"]):
        return f"{', '.join(near['addresses'])} would become {rail['cidr']}"
    if near["mtu"] == far["mtu"] != mtu:
        return f"the MTU would go from {near['mtu']} to {mtu}"
    return ""


def find(plan: Plan, facts: Mapping[str, NodeFacts], in_play: Sequence[str]) -> list[Finding]:
    """Return a fault for each such end. Consent does not lift it, since the rail would be dead afterwards."""
    left_out = [(node, rail) for node, own in plan["nodes"].items() if node not in in_play for rail in own["rails"]]
    found = []
    for node in sorted(in_play):
        for rail in plan["nodes"][node]["rails"]:
            breakages = {
                peer: breakage
                for peer, far_rail in left_out
                if far_rail["number"] == rail["number"]
                and (breakage := _breakage(rail, plan["rail_mtu"], facts[node], far_rail, facts[peer]))
            }
            if breakages:
                measured = f"{next(iter(breakages.values()))}, and the run leaves out {', '.join(breakages)}"
                found.append(finding("rail_limited", node, measured, "a run on all its ends", rail=rail["interface"]))
    return found
