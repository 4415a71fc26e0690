"""The systemd services of one node: their files, and those that should be gone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from ..module_utils import records
from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts
from ..module_utils.serving import engine_unit, spec, states
from .engines.base import Deployment
from .plan import Plan


class Footprint(TypedDict):
    name: str
    unit: str
    unit_path: str
    # Of an Ollama from before 0.8.
    environment_path: str
    spec_path: str
    record_path: str


def footprint(name: str) -> Footprint:
    unit = engine_unit.name_of(name)
    return Footprint(
        name=name,
        unit=unit,
        unit_path=f"/etc/systemd/system/{unit}",
        environment_path=f"{spec.FOLDER}/{name}.env",
        spec_path=str(spec.path_of(name)),
        record_path=records.path_of(states.placement_name(name)),
    )


def _here(plan: Plan, node: str) -> list[Deployment]:
    return [d for d in plan["deployments"] if node in d["nodes"] and d["state"] != "absent"]


def _unwanted(plan: Plan, node: str, facts: NodeFacts) -> set[str]:
    return set(installed(facts)) - {deployment["name"] for deployment in _here(plan, node)}


def leftovers(plan: Plan, node: str, facts: NodeFacts, engine: str = "") -> list[Footprint]:
    """Deployments that are on the node and should not be. For one engine, only those that are still declared."""
    present = _unwanted(plan, node, facts)
    if plan["role_settings"]["serving_only"]:
        present &= set(plan["selected"])
    if engine:
        present &= {deployment["name"] for deployment in plan["deployments"] if deployment["engine"] == engine}
    return [footprint(name) for name in sorted(present)]


def losing_a_rank(plan: Plan, node: str, facts: Mapping[str, NodeFacts], engine: str = "") -> list[str]:
    """Return the splits that stay on this node and leave another. They must be drained before that rank stops."""
    leaving = {rank: {left["name"] for left in leftovers(plan, rank, own, engine)} for rank, own in facts.items()}
    return [
        name
        for name in running(facts[node])
        if name not in leaving[node] and any(name in names for names in leaving.values())
        if facts[node]["records"].get(states.placement_name(name), {}).get("layout") == "split"
    ]


def left_out(name: str, ranks: Sequence[str], in_play: Sequence[str]) -> list[Finding]:
    absent = [node for node in ranks if node not in in_play]
    measured = f"{name} would change, and {', '.join(absent)} is left out"
    return [finding("split_limited", "", measured, f"a run on {', '.join(ranks)}")] * (0 < len(absent) < len(ranks))


def halved(name: str, node: str, facts: Mapping[str, NodeFacts], in_play: Sequence[str]) -> list[Finding]:
    """For a service that is about to stop. A node that has left the cluster cannot be waited for."""
    # Not by the names in the record, which are stale after a rename.
    records_by_node = {rank: own["records"].get(states.placement_name(name), {}) for rank, own in facts.items()}
    ranks = sorted(rank for rank, record in records_by_node.items() if record.get("layout") == "split")
    return left_out(name, ranks, in_play) if node in ranks else []


def installed(facts: NodeFacts) -> list[str]:
    return [engine_unit.deployment_of(unit) for unit in facts["units"] if unit.startswith(engine_unit.PREFIX)]


def running(facts: NodeFacts) -> list[str]:
    return [name for name in installed(facts) if facts["units"][engine_unit.name_of(name)]["active"]]


def undeclared(declared: Any, facts: Mapping[str, NodeFacts]) -> list[Finding]:
    """Return a fault if the nodes have deployments and sparkrig_deployments is unset or null."""
    names = sorted({name for own in facts.values() for name in installed(own)})
    if declared is not None or not names:
        return []
    return [finding("deployments_undeclared", "", f"the nodes have {', '.join(names)}", "sparkrig_deployments")]


def halved_by_leaving(
    facts: Mapping[str, NodeFacts], in_play: Sequence[str], concerned: Callable[[NodeFacts], list[str]]
) -> list[Finding]:
    """For nodes on which all these deployments are about to stop."""
    nodes = {name: node for node in sorted(in_play) for name in concerned(facts[node])}
    return [found for name, node in nodes.items() for found in halved(name, node, facts, in_play)]


def removal_notes(
    leaving: Sequence[Footprint], node: str, facts: Mapping[str, NodeFacts], in_play: Sequence[str]
) -> list[Finding]:
    refusals = [found for left in leaving for found in halved(left["name"], node, facts, in_play)]
    return refusals or [
        finding("deployment_removed", node, left["name"], "only declared deployments") for left in leaving
    ]


def blocked_ports(plan: Plan, node: str, facts: NodeFacts) -> list[Finding]:
    """The plan counts on undeclared deployments being removed, which a run by an engine's tag does not do."""
    staying = {footprint(name)["unit"]: name for name in _unwanted(plan, node, facts)}
    cure = "Add the tag `serving`, which removes deployments that are no longer declared."
    return [
        finding(
            "port_taken",
            node,
            f"deployment {staying[held['unit']]} has port {held['port']}",
            f"it is free for {deployment['name']}",
            cure=cure,
        )
        for deployment in _here(plan, node)
        for held in facts["network"]["listeners"]
        if held["unit"] in staying and held["port"] == deployment["port"]
    ]
