"""Keeps one deployment's failure from its other replicas, and from holding up the other deployments."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict

from ...module_utils.findings import Finding, faults, finding, waive
from ...module_utils.serving import engine_unit
from ...module_utils.serving.questions import Replica
from .agenda import NodeWork

Round = Mapping[str, NodeWork]


class Outcome(TypedDict):
    failed: list[str]
    findings: list[Finding]


class Turn(TypedDict):
    nodes: dict[str, NodeWork]
    # The replicas that take the clients of those that stop in this turn.
    relied_on: list[Replica]


def judge(probes: Sequence[Mapping[str, Any]], waived: Collection[str]) -> Outcome:
    """Each probe's item has the findings of the start. A deployment that did not start was not asked."""
    outcome = Outcome(failed=[], findings=[])
    for probe in probes:
        found = waive(probe["item"]["findings"] + probe.get("findings", []), waived)
        outcome["findings"] += found
        if faults(found):
            outcome["failed"].append(probe["item"]["item"]["name"])
    return outcome


def faults_of_step(node: str, result: Mapping[str, Any]) -> list[Finding]:
    """Return the faults of a task that failed. The result is empty on a node where it did not."""
    if not result:
        return []
    if found := faults(result.get("sparkrig", result).get("findings", [])):
        return found
    parts = [one for one in result.get("results", []) if one.get("failed")] or [result]
    said = "\n".join(str(one.get("msg", "")).strip() for one in parts)
    return [finding("change_unfinished", node, said or "a task failed", "every step of the change succeeds")]


def _without(work: NodeWork, failed: Collection[str]) -> NodeWork:
    return {
        **work,
        "services": [one for one in work["services"] if one["name"] not in failed],
        "stops": [one for one in work["stops"] if one["name"] not in failed],
        "starts": [unit for unit in work["starts"] if engine_unit.deployment_of(unit) not in failed],
        "retries": [name for name in work["retries"] if name not in failed],
        "awaited": [name for name in work["awaited"] if name not in failed],
    }


def turn(rounds: Sequence[Round], number: int, failed: Collection[str]) -> Turn:
    nodes = {node: _without(work, failed) for node, work in rounds[number].items()}
    stopping = {stop["name"] for work in nodes.values() for stop in work["stops"]}
    relied_on = [
        Replica(name=service["name"], node=node, spec_node=service["spec"]["node"])
        for earlier in rounds[:number]
        for node, work in earlier.items()
        for service in work["services"]
        if service["name"] in stopping
    ]
    return Turn(nodes=nodes, relied_on=relied_on)
