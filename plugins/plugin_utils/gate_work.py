"""Whether the gate must measure, and the record that spares an unchanged cluster the next measurement."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypedDict

from ..module_utils.fabric import gate, ports
from ..module_utils.fabric.bandwidth import Measurement
from ..module_utils.findings import Finding, faults, finding, waive
from ..module_utils.node_facts import NodeFacts
from .plan import Plan
from .settings import bad_setting
from .values import BadValueError

RECORD = "gate"


class Outcome(TypedDict):
    note: str
    measurements: list[Measurement]
    findings: list[Finding]


class Record(Outcome):
    fingerprint: str
    time: float


class GateWork(TypedDict):
    measure: bool
    schedule: gate.Schedule | None
    fingerprint: str
    # What is known without measuring.
    outcome: Outcome


def _ends(plan: Plan) -> dict[str, list[gate.RailEnd]]:
    """Without rails, TCP is measured over the management network."""
    return {
        node: [gate.RailEnd(interface=r["interface"], address=r["address"], cable=r["cable"]) for r in own["rails"]]
        or [gate.RailEnd(**own["management"], cable=0)]
        for node, own in plan["nodes"].items()
    }


def _link_findings(plan: Plan, facts: Mapping[str, NodeFacts], min_link_gbits: float) -> list[Finding]:
    found = []
    first = min(plan["nodes"])
    for node, own in plan["nodes"].items():
        for rail, opposite in zip(own["rails"], plan["nodes"][first]["rails"], strict=True):
            name = rail["interface"]
            live = facts[node]["network"]["interfaces"][name]
            if rail["address"] not in (cidr.partition("/")[0] for cidr in live["addresses"]):
                measured = ", ".join(live["addresses"]) or "no IPv4 address, and so no IPv4 GID"
                found.append(finding("rail_address_missing", node, measured, rail["address"], rail=name))
            other_mtu = facts[first]["network"]["interfaces"][opposite["interface"]]["mtu"]
            if live["mtu"] != other_mtu:
                found.append(
                    finding("mtu_mismatch", node, f"MTU {live['mtu']}", f"{other_mtu}, as on {first}", rail=name)
                )
            for port in facts[node]["rdma"]:
                if plan["rdma"] and port["interface"] == name:
                    found += ports.judge(node, port, min_link_gbits)
    return found


def _fingerprint(ends: gate.Rails, facts: Mapping[str, NodeFacts], limits: gate.Limits) -> str:
    """Changes with any reboot, link flap, address, MTU, GID or threshold."""
    state: list[Any] = [asdict(limits)]
    for node in sorted(ends):
        state += [node, facts[node]["system"]["boot_id"]]
        for name in (end["interface"] for end in ends[node]):
            state += [name, facts[node]["network"]["interfaces"].get(name)]
            state += [{**port, "users": None} for port in facts[node]["rdma"] if port["interface"] == name]
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()


def _newest_record(facts: Mapping[str, NodeFacts]) -> Mapping[str, Any]:
    """Under --limit, a failure is written to some nodes only."""
    held = [node["records"][RECORD] for node in facts.values() if RECORD in node["records"]]
    return max(held, key=lambda record: record.get("time", 0), default={})


def caution(plan: Plan, facts: Mapping[str, NodeFacts]) -> list[Finding]:
    """For a run that leaves the gate out. A copy on each node does not use the link, so this only warns."""
    newest = _newest_record(facts)
    failed = sorted({found["name"] for found in faults(waive(newest.get("findings", []), plan["waived"]))})
    if len(facts) < 2 or not plan["deployments"] or (newest and not failed):
        return []
    measured = f"the last measurement found {', '.join(failed)}" if failed else "the link was never measured"
    return [finding("link_unverified", "", measured, "a pass")]


def _valid_pass(plan: Plan, facts: Mapping[str, NodeFacts], fingerprint: str) -> Mapping[str, Any] | None:
    newest = _newest_record(facts)
    if newest.get("fingerprint") == fingerprint and not faults(waive(newest["findings"], plan["waived"])):
        return newest
    return None


def _unusable(limits: gate.Limits) -> list[Finding]:
    """To iperf3 a duration of 0 means for ever, and a negative minimum would pass anything."""
    ranges = {name: (0, 1000) for name in asdict(limits) if name.endswith("_gbits")}
    return [
        bad_setting(f"fabric_gate_{name}", BadValueError(f"{getattr(limits, name):g}", f"from {low} to {high}"))
        for name, (low, high) in (ranges | {"duration": (1, 600), "port": (1024, 65500)}).items()
        if not low <= getattr(limits, name) <= high
    ]


def _busy(ends: gate.Rails, facts: Mapping[str, NodeFacts]) -> list[Finding]:
    return [
        finding("link_busy", node, f"in use by {', '.join(port['users'])}", "an idle link", rail=port["interface"])
        for node in sorted(ends)
        for port in facts[node]["rdma"]
        if port["users"] and any(end["interface"] == port["interface"] for end in ends[node])
    ]


def _caveat(plan: Plan) -> str:
    return "" if plan["rdma"] else " RDMA not checked: sparkrig_transport is tcp."


def decide(
    plan: Plan, facts: Mapping[str, NodeFacts], *, check_mode: bool, force: bool, min_link_gbits: float, **given: Any
) -> GateWork:
    def known(note: str, findings: Sequence[Finding] = (), measurements: Sequence[Measurement] = ()) -> GateWork:
        outcome = Outcome(note=note, measurements=list(measurements), findings=list(findings))
        return GateWork(measure=False, schedule=None, fingerprint="", outcome=outcome)

    limits = gate.Limits(rdma=plan["rdma"], gid_index=plan["gid_index"], **given)
    if len(plan["nodes"]) < 2:
        return known("One node has no link to check.")
    if blockers := _unusable(limits) + plan["findings"]["cabling"]:
        return known("Not measured.", blockers)
    unmeasured = finding("not_checked", "", "the link was not measured under --check", "a pass of the gate")
    if check_mode and plan["rails_change"]:
        return known("Not measured: the rails are still to be set up.", [unmeasured])
    found = _link_findings(plan, facts, min_link_gbits)
    if faults(waive(found, plan["waived"])):
        return known("Not measured.", found)
    ends = _ends(plan)
    fingerprint = _fingerprint(ends, facts, limits)
    if not force and (last := _valid_pass(plan, facts, fingerprint)):
        when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(last["time"]))
        note = f"Not measured again: the link is unchanged since its pass of {when}.{_caveat(plan)}"
        return known(note, found + last["findings"], last["measurements"])
    if check_mode:
        return known("Not measured.", [*found, unmeasured])
    busy = _busy(ends, facts)
    if busy and not (force or plan["take_over"]):
        return known("Not measured.", found + busy)
    sharing = " Other programs were using it, which lowers the figures." if busy else ""
    work = known(f"Measured.{sharing}{_caveat(plan)}", found)
    return {**work, "measure": True, "schedule": gate.schedule(ends, limits), "fingerprint": fingerprint}


def _results(tasks: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    return [result for task in tasks for result in task.get("results", ())]


def findings_of(task: Mapping[str, Any]) -> list[Finding]:
    """The findings in the registered result of a looped task."""
    return gate.combine(_results([task]))["findings"]


def record(work: GateWork, tasks: Sequence[Mapping[str, Any]]) -> Record:
    report = gate.combine(_results(tasks))
    note = work["outcome"]["note"] if report["measurements"] else "Not measured."
    return Record(**report, note=note, fingerprint=work["fingerprint"], time=time.time())


def outcome(work: GateWork, measured: Record | None) -> Outcome:
    if not work["measure"] or not measured:
        return work["outcome"]
    found = work["outcome"]["findings"] + measured["findings"]
    return Outcome(note=measured["note"], measurements=measured["measurements"], findings=found)
