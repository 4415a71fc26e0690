"""The plan: a pure function of the inventory and the nodes' facts, which the roles then apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Interface
from typing import Any, TypedDict

from ..module_utils.fabric.netplan import RailSettings
from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts
from . import addressing, cabling, deployments, placement, rail_changes
from .engines.base import Deployment
from .settings import Settings


@dataclass(frozen=True)
class Host:
    """What the inventory says of one node."""

    ssh_address: str = ""
    rail_interfaces: Sequence[str] = ()


class Link(TypedDict):
    interface: str
    address: str


class Rail(Link):
    name: str
    device: str
    cable: int


class NodePlan(TypedDict):
    management: Link
    rails: list[Rail]
    rail_change: rail_changes.RailChange


class Findings(TypedDict):
    """Grouped so that a role run alone stops only for what concerns it."""

    cabling: list[Finding]
    rail_changes: list[Finding]
    serving: list[Finding]


class Plan(TypedDict):
    rdma: bool
    gpu: bool
    take_over: bool
    gid_index: int | None
    waived: list[str]
    nodes: dict[str, NodePlan]
    rails_change: bool
    deployments: list[Deployment]
    findings: Findings


def _management(facts: NodeFacts, ssh_address: str) -> Link:
    links = [
        Link(interface=name, address=str(address.ip))
        for name in facts["network"]["interfaces"]
        for address in cabling.static_addresses(facts, name)
    ]
    preferred = [link for link in links if link["address"] == ssh_address] + [
        link for name in cabling.default_route_interfaces(facts) for link in links if link["interface"] == name
    ]
    lit = [link for link in links if facts["network"]["interfaces"][link["interface"]]["carrier"]]
    return next(iter(preferred + lit), Link(interface="lo", address="127.0.0.1"))


def _listed_twice(facts: Mapping[str, NodeFacts]) -> list[Finding]:
    first_by_boot: dict[str, str] = {}
    return [
        finding("node_listed_twice", node, f"the same machine as {first}", "a machine of its own")
        for node in sorted(facts)
        if (first := first_by_boot.setdefault(facts[node]["system"]["boot_id"], node)) != node
    ]


def _missing_models(placed: Sequence[Deployment], facts: Mapping[str, NodeFacts]) -> list[Finding]:
    return [
        finding("model_path_missing", node, deployment["model"], f"the model of {deployment['name']}")
        for deployment in placed
        for node in deployment["nodes"]
        if deployment["state"] == "started" and deployment["model"] in facts[node]["missing_models"]
    ]


def _rails(node: str, ends: Sequence[tuple[cabling.Port, IPv4Interface]]) -> list[Rail]:
    stem = node.replace(".", "-").replace(":", "-")
    return [
        Rail(name=f"{stem}-rail{number}", interface=p.interface, address=str(a.ip), device=p.device, cable=p.cable)
        for number, (p, a) in enumerate(ends)
    ]


def make_plan(settings: Settings, declared: Any, hosts: Mapping[str, Host], facts: Mapping[str, NodeFacts]) -> Plan:
    rdma = settings.transport == "roce"
    ports, cabling_findings = cabling.find_ports(facts, {n: h.rail_interfaces for n, h in hosts.items()}, rdma)
    addresses, address_findings = addressing.assign(facts, ports, settings.rail_subnets)
    nodes, change_findings = {}, []
    for node in sorted(facts):
        ends = [(ports[node][number], rail[node]) for number, rail in enumerate(addresses)]
        wanted = [RailSettings(interface=p.interface, cidr=str(a), mtu=settings.rail_mtu) for p, a in ends]
        change, found = rail_changes.decide(node, facts[node], wanted, settings.take_over)
        change_findings += found
        management = _management(facts[node], hosts[node].ssh_address)
        nodes[node] = NodePlan(management=management, rails=_rails(node, ends), rail_change=change)
    parsed, declaration_findings = deployments.parse(declared, facts.keys())
    placed, port_findings = placement.assign_ports(parsed, facts)
    return Plan(
        rdma=rdma,
        gpu=settings.gpu,
        take_over=settings.take_over,
        gid_index=settings.gid_index,
        waived=settings.waived_findings,
        nodes=nodes,
        rails_change=any(node["rail_change"]["needed"] for node in nodes.values()),
        deployments=placed,
        findings=Findings(
            cabling=_listed_twice(facts) + cabling_findings + address_findings,
            rail_changes=change_findings,
            serving=declaration_findings + port_findings + _missing_models(placed, facts),
        ),
    )
