"""The plan: a pure function of the inventory and the nodes' facts, which the roles then apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from ..module_utils.fabric.survey import Survey
from ..module_utils.findings import Finding, finding
from ..module_utils.models import sources, store
from ..module_utils.node_facts import NodeFacts
from . import (
    cabling,
    deployments,
    fabric_plan,
    healing,
    holds,
    layouts,
    machines,
    placement,
    rail_changes,
    role_options,
)
from .engines.base import Deployment
from .lock_file import Lock, Pins
from .settings import Settings
from .topology import Shape


@dataclass(frozen=True)
class Host:
    """What is known of one node beside its facts."""

    ssh_address: str = ""
    rail_interfaces: Sequence[str] = ()
    survey: Survey | None = None
    nccl_extra: Any = None


class Link(TypedDict):
    interface: str
    address: str


class LockFile(TypedDict):
    path: str
    # Empty if the file is current.
    new_text: str
    pins: Pins


class NodePlan(TypedDict):
    machine: machines.Machine
    management: Link
    rails: list[fabric_plan.Rail]
    rail_change: rail_changes.RailChange
    firewall_change: fabric_plan.FirewallChange
    # As it was given.
    nccl_extra: Any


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
    rail_mtu: int
    waived: list[str]
    topology: Shape
    topology_text: str
    to_survey: dict[str, list[str]]
    nodes: dict[str, NodePlan]
    rails_change: bool
    lock_file: LockFile
    deployments: list[Deployment]
    # The names of those that this run may change.
    selected: list[str]
    service_user: str
    role_settings: dict[str, Any]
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
    """A path need be on one node only, from where it is copied. The owner may delete it after that."""

    def is_nowhere(path: str) -> bool:
        stored = {key for own in facts.values() for key in own["records"].get(store.RECORD, {}).get("locations", {})}
        return all(path in own["missing_models"] for own in facts.values()) and sources.read(path) not in stored

    return [
        finding("model_path_missing", node, deployment["model"], f"the model of {deployment['name']}")
        for deployment in placed
        for node in deployment["nodes"]
        if deployment["state"] == "started" and is_nowhere(deployment["model"])
    ]


def _lock_text(lock: Lock, fabric: fabric_plan.Fabric, known: Mapping[str, machines.Machine]) -> str:
    rails = {known[node]["id"]: own for node, own in fabric.addresses.items()}
    return lock.text_with(rails, {machine["id"]: machine["mac"] for machine in known.values()})


def make_plan(
    settings: Settings,
    declared: Any,
    hosts: Mapping[str, Host],
    facts: Mapping[str, NodeFacts],
    lock: Lock,
    role_settings: Mapping[str, Any] | None = None,
) -> Plan:
    role_settings = role_settings or role_options.defaults()
    named = {node: host.rail_interfaces for node, host in hosts.items()}
    known = machines.identify(facts, lock)
    locked = {machines.name_of(known_id, known): own for known_id, own in lock.rails.items()}
    surveys = {node: host.survey for node, host in hosts.items()}
    fabric = fabric_plan.make(settings, named, {node: facts[node] for node in known}, surveys, locked)
    nodes, change_findings = {}, []
    for node, rails in fabric.rails.items():
        change, found = rail_changes.decide(node, facts[node], rails, settings.rail_mtu, settings.take_over)
        change_findings += found
        nodes[node] = NodePlan(
            machine=known[node],
            management=_management(facts[node], hosts[node].ssh_address),
            rails=rails,
            rail_change=change,
            firewall_change=fabric_plan.firewall_change(facts[node]["ufw"], rails),
            nccl_extra=hosts[node].nccl_extra,
        )
    kept = layouts.remembered(facts, lock.layouts, known)
    parsed, declaration_findings = deployments.parse(declared, facts.keys(), kept)
    for deployment in parsed:
        deployment["nodes"] = [node for node in known if node in deployment["nodes"]]
        deployment["machines"] = {known[node]["id"]: known[node]["mac"] for node in deployment["nodes"]}
        deployment["image"] = deployment["image"] or role_settings.get(f"{deployment['engine']}_image", "")
    selected, selection_findings = holds.select(declared, parsed, role_settings["serving_only"])
    parsed, hold_findings = holds.apply(parsed, facts, selected if role_settings.get("ends_holds") else ())
    placed, port_findings = placement.assign_ports(parsed, facts)
    serving_findings = declaration_findings + selection_findings + hold_findings + port_findings
    serving_findings += healing.objections(role_settings)
    return Plan(
        rdma=settings.transport == "roce",
        gpu=settings.gpu,
        take_over=settings.take_over,
        gid_index=settings.gid_index,
        rail_mtu=settings.rail_mtu,
        waived=settings.waived_findings,
        topology=fabric.topology.shape,
        topology_text=fabric.topology.describe(len(nodes)),
        to_survey=fabric.to_survey,
        nodes=nodes,
        rails_change=any(node["rail_change"]["needed"] for node in nodes.values()),
        lock_file=LockFile(path=lock.path, new_text=_lock_text(lock, fabric, known), pins=lock.pins),
        deployments=placed,
        selected=selected,
        service_user=settings.service_user,
        role_settings=dict(role_settings),
        findings=Findings(
            cabling=_listed_twice(facts) + fabric.findings,
            rail_changes=change_findings,
            serving=serving_findings + _missing_models(placed, facts),
        ),
    )
