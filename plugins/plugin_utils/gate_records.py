"""The gate's result, which nodes remember so that an unchanged cluster is spared the next measurement."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypedDict

from ..module_utils.fabric import gate, traffic
from ..module_utils.fabric.bandwidth import ALL_RAILS, Measurement, Report, excuse
from ..module_utils.findings import Finding, faults, finding, has_fault, waive
from ..module_utils.node_facts import NodeFacts
from .link_state import Load

RECORD = "gate"
# A waiver lets the run go on after these, but they leave something unmeasured.
UNMEASURED = ("link_busy", "measurement_failed", "test_server_failed")
SLOW = ("rdma_slow", "rdma_13_gbits", "rdma_total_slow", "tcp_slow")
Tasks = Sequence[Mapping[str, Any]]


class Outcome(TypedDict):
    note: str
    measurements: list[Measurement]
    findings: list[Finding]


class Record(Outcome):
    fingerprint: str
    time: float
    # The figures of the last pass, which outlive failures.
    passed: list[Measurement]


class Comparison(TypedDict):
    """What a new measurement is held against."""

    previous: Mapping[str, Any]
    fingerprint: str
    tool: str
    slower_percent: float
    # What the rails carried as the run began; empty if none was busy. Beside it, lower figures mean nothing.
    loads: list[Load]
    total_min_gbits: float | None


def newest(facts: Mapping[str, NodeFacts]) -> Mapping[str, Any]:
    """Under --limit, or when a node was lost, a failure is written to some nodes only."""
    held = [node["records"][RECORD] for node in facts.values() if RECORD in node["records"]]
    return max(held, key=lambda record: record.get("time", 0), default={})


def against(findings: Sequence[Finding], waived: Collection[str]) -> list[str]:
    """The names that keep these findings from being a pass."""
    return sorted({f["name"] for f in waive(findings, waived) if f["severity"] == "fault" or f["name"] in UNMEASURED})


def _result(result: Mapping[str, Any]) -> Mapping[str, Any]:
    """The gate's tasks ignore errors, so that servers are stopped and a lost node is named. None may vanish."""
    node = result.get("item", {}).get("node", "")
    if result.get("unreachable") or result.get("timedout"):
        cause = str(result.get("msg") or result.get("stderr") or "no reply").strip().splitlines()[0]
        return {"findings": [gate.lost(node, cause)]}
    if result.get("failed"):
        cause = " ".join(str(result.get(key, "")).strip() for key in ("msg", "module_stderr")).strip()[-400:]
        return {"findings": [finding("gate_step_failed", node, cause, "the step runs")]}
    return result


def gather(tasks: Tasks) -> Report:
    """From the registered results of looped tasks."""
    return gate.combine(_result(result) for task in tasks for result in task.get("results", [task]))


def is_stopped(tasks: Tasks, waived: Collection[str] = ()) -> bool:
    return has_fault(gather(tasks)["findings"], waived)


def lost_nodes(tasks: Tasks) -> list[str]:
    return [found["node"] for found in gather(tasks)["findings"] if found["name"] == "node_lost"]


def _last_pass(previous: Mapping[str, Any]) -> list[Measurement]:
    # Records without the key hold only their own figures.
    own = [] if against(previous.get("findings", []), ()) else previous.get("measurements", [])
    return list(previous.get("passed", own))


def _path(figure: Measurement) -> tuple[str, ...]:
    return figure["tool"], figure["sender"], figure["receiver"], figure["rail"]


def _slower(figures: Sequence[Measurement], comparison: Comparison) -> list[Finding]:
    share = 1 - comparison["slower_percent"] / 100
    return [
        finding(
            "link_slower",
            figure["sender"],
            f"{figure['gbits']:.4g} Gb/s with {figure['tool']}, sending to {figure['receiver']}",
            f"near the {figure['last_gbits']:.4g} Gb/s of the last pass",
            rail=figure["rail"],
        )
        for figure in figures
        if figure["tool"] == comparison["tool"] and not comparison["loads"]
        if figure["min_gbits"] <= figure["gbits"] < share * figure.get("last_gbits", 0)
    ]


def _competing(figure: Measurement, comparison: Comparison) -> float:
    """The receiver's own traffic runs the other way."""
    loads = [load for load in comparison["loads"] if load["node"] != figure["receiver"]]
    wire = sum(load["gbits"] for load in loads)
    if figure["rail"] == ALL_RAILS:
        return wire
    twin = [load["twin"] for load in loads if (load["node"], load["interface"]) == (figure["sender"], figure["rail"])]
    own = sum(load["gbits"] for load in loads if load["twin"] in twin)
    return traffic.competing(own, wire, figure["min_gbits"], comparison["total_min_gbits"])


def _excused(found: Finding, figures: Sequence[Measurement], comparison: Comparison) -> list[Finding]:
    """The sender cannot see a third node's traffic to its receiver, nor a burst that has ended."""
    for figure in figures if found["name"] in SLOW else ():
        path = (figure["tool"], figure["sender"], figure["rail"])
        if path == (comparison["tool"], found["node"], found["rail"]) and figure["gbits"] < figure["min_gbits"]:
            return excuse(figure, _competing(figure, comparison))
    return []


def _still_standing(found: Sequence[Finding], comparison: Comparison) -> list[Finding]:
    """Traffic on a rail does not clear a fault that was found on it when it was idle."""
    unjudged = {(busy["node"], busy["rail"]) for busy in found if busy["name"] == "link_busy"}
    if comparison["previous"].get("fingerprint") != comparison["fingerprint"]:
        return []
    return [fault for fault in faults(comparison["previous"]["findings"]) if (fault["node"], fault["rail"]) in unjudged]


def make(comparison: Comparison, note: str, tasks: Tasks) -> Record:
    report, passed = gather(tasks), _last_pass(comparison["previous"])
    last = {_path(figure): figure["gbits"] for figure in passed}
    figures: list[Measurement] = [
        {**figure, "last_gbits": last[_path(figure)]} if _path(figure) in last else figure
        for figure in report["measurements"]
    ]
    found = [judged for raw in report["findings"] for judged in _excused(raw, figures, comparison) or [raw]]
    found += _still_standing(found, comparison) + _slower(figures, comparison)
    return Record(
        note=note if figures else "Not measured.",
        measurements=figures,
        findings=found,
        fingerprint=comparison["fingerprint"],
        time=time.time(),
        passed=passed if against(found, ()) or comparison["loads"] else report["measurements"],
    )
