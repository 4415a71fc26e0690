"""The fabric's part of the plan: from ports to rails, their addresses, and what must change on each node."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Interface
from typing import TypedDict

from ..module_utils.fabric.survey import Survey
from ..module_utils.findings import Finding, waive
from ..module_utils.host import ufw
from ..module_utils.node_facts import NodeFacts
from . import addressing, cabling, topology
from .settings import Settings


class Rail(TypedDict):
    # The same at all its ends.
    number: int
    name: str
    interface: str
    address: str
    cidr: str
    device: str
    cable: int
    peer_addresses: list[str]
    # Why the subnet that it had cannot stay.
    objection: str


class FirewallChange(TypedDict):
    add: list[str]
    remove: list[str]


@dataclass(frozen=True)
class Fabric:
    topology: topology.Topology
    rails: dict[str, list[Rail]]
    # The ports whose cables should be followed before this plan is trusted.
    to_survey: dict[str, list[str]]
    findings: list[Finding]

    @property
    def addresses(self) -> addressing.Locked:
        return {node: {r["interface"]: IPv4Interface(r["cidr"]) for r in own} for node, own in self.rails.items()}


def _rails(node: str, joined: Sequence[topology.JoinedPorts], addressed: Sequence[addressing.Addressed]) -> list[Rail]:
    stem = node.replace(".", "-").replace(":", "-")
    own = [(number, joined[number][node], rail) for number, rail in enumerate(addressed) if node in joined[number]]
    return [
        Rail(
            number=number,
            name=f"{stem}-rail{place}",
            interface=port.interface,
            address=str(rail.addresses[node].ip),
            cidr=str(rail.addresses[node]),
            device=port.device,
            cable=port.cable,
            peer_addresses=[str(address.ip) for peer, address in sorted(rail.addresses.items()) if peer != node],
            objection=rail.objection,
        )
        for place, (number, port, rail) in enumerate(own)
    ]


def make(
    settings: Settings,
    named: Mapping[str, Sequence[str]],
    facts: Mapping[str, NodeFacts],
    surveys: Mapping[str, Survey | None],
    locked: addressing.Locked,
) -> Fabric:
    """The order of the nodes in `facts` decides that of the rails."""
    rdma = settings.transport == "roce"
    unordered, found = cabling.find_ports(facts, named, rdma)
    ports = {node: unordered[node] for node in facts}
    wiring = topology.Wiring(ports, surveys if rdma else {})
    straighten = "rails_crossed" not in settings.waived_findings
    shape = topology.find(ports, facts, wiring, rdma=rdma, straighten=straighten)
    addressed, address_findings = addressing.assign(facts, shape.rails, settings.rail_subnets, locked)
    # A switch may not have been forwarding yet, so a survey that ends in a finding is not trusted twice.
    in_doubt = rdma and all(ports.values()) and (not wiring.is_complete or shape.findings)
    return Fabric(
        topology=shape,
        rails={node: _rails(node, shape.rails, addressed) for node in sorted(facts)},
        to_survey={node: [port.interface for port in own] for node, own in ports.items() if in_doubt},
        findings=found + waive(shape.findings, settings.waived_findings) + address_findings,
    )


def firewall_change(state: ufw.Ufw, rails: Sequence[Rail]) -> FirewallChange:
    wanted = [ufw.rule(rail["interface"], peer, rail["address"]) for rail in rails for peer in rail["peer_addresses"]]
    return FirewallChange(
        add=[rule for rule in wanted if state["enabled"] and rule not in state["ours"] + state["owners"]],
        remove=[rule for rule in state["ours"] if rule not in wanted],
    )
