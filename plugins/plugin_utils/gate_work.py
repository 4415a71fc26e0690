"""Whether the gate must measure, and what it says in the end."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypedDict

from ..module_utils.fabric.bandwidth import Measurement
from ..module_utils.fabric.schedule import Limits, RailEnd, Schedule, schedule
from ..module_utils.findings import Finding, faults, finding, has_fault
from ..module_utils.node_facts import NodeFacts
from . import gate_records, link_state
from .gate_records import Comparison, Outcome, Record, Tasks
from .plan import Plan
from .settings import bad_setting
from .values import BadValueError


class GateWork(TypedDict):
    # The steps to run on the nodes, if any.
    schedule: Schedule | None
    comparison: Comparison | None
    # What is known without them.
    outcome: Outcome


def _management(plan: Plan) -> dict[str, list[RailEnd]]:
    links = {node: own["management"] for node, own in plan["nodes"].items()}
    return {n: [RailEnd(interface=link["interface"], address=link["address"], cable=0)] for n, link in links.items()}


def _ends(plan: Plan) -> dict[str, list[RailEnd]]:
    """Without rails, TCP is measured over the management network."""
    ends = {
        node: [
            RailEnd(interface=rail["interface"], address=rail["address"], cable=rail["cable"], rail=rail["number"])
            for rail in own["rails"]
        ]
        for node, own in plan["nodes"].items()
    }
    return ends if all(ends.values()) else _management(plan)


def caution(plan: Plan, facts: Mapping[str, NodeFacts]) -> list[Finding]:
    """For a run that leaves the gate out. A copy on each node does not use the link, so this only warns."""
    newest = gate_records.newest(facts)
    failed = gate_records.against(newest.get("findings", []), plan["waived"])
    if len(facts) < 2 or not plan["deployments"] or (newest and not failed):
        return []
    measured = f"the last measurement found {', '.join(failed)}" if failed else "the link was never measured"
    return [finding("link_unverified", "", measured, "a pass")]


def _unusable(given: Mapping[str, Any]) -> list[Finding]:
    """To iperf3 a duration of 0 means for ever, and a negative minimum would pass anything."""
    ranges = {name: (0, 1000) for name in given if name.endswith("_gbits")}
    ranges |= {"duration": (1, 600), "grace": (1, 600), "port": (1024, 65500), "slower_percent": (1, 100)}
    return [
        bad_setting(f"fabric_gate_{name}", BadValueError(f"{given[name]:g}", f"from {low} to {high}"))
        for name, (low, high) in ranges.items()
        if not low <= given[name] <= high
    ]


def _known(note: str, findings: Sequence[Finding] = (), measurements: Sequence[Measurement] = ()) -> GateWork:
    outcome = Outcome(note=note, measurements=list(measurements), findings=list(findings))
    return GateWork(schedule=None, comparison=None, outcome=outcome)


def decide(
    plan: Plan,
    facts: Mapping[str, NodeFacts],
    *,
    check_mode: bool,
    force: bool,
    min_link_gbits: float,
    slower_percent: float,
    **given: Any,
) -> GateWork:
    limits = Limits(rdma=plan["rdma"], gid_index=plan["gid_index"], **given)
    if len(plan["nodes"]) < 2:
        return _known("One node has no link to check.")
    found = _unusable(asdict(limits) | {"slower_percent": slower_percent}) + plan["findings"]["cabling"]
    if faults(found):
        return _known("Not measured.", found)
    unmeasured = finding("not_checked", "", "the link was not measured under --check", "a pass of the gate")
    if check_mode and plan["rails_change"]:
        return _known("Not measured: the rails are still to be set up.", [unmeasured])
    found += link_state.judge(plan, facts, min_link_gbits)
    if has_fault(found, plan["waived"]):
        return _known("Not measured.", found)

    ends, last = _ends(plan), gate_records.newest(facts)
    bootstrap = _management(plan) if plan["topology"] == "ring" else {}
    fingerprint = link_state.fingerprint({n: ends[n] + bootstrap.get(n, []) for n in ends}, facts, limits)
    passed = last.get("fingerprint") == fingerprint and not gate_records.against(last["findings"], plan["waived"])
    caveat = "" if plan["rdma"] else " RDMA not checked: sparkrig_transport is tcp."
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(last.get("time", 0)))
    unchanged = f"is unchanged since its pass of {when}.{caveat}"
    if passed and not force:
        return _known(f"Not measured again: the link {unchanged}", found + last["findings"], last["measurements"])
    if check_mode:
        return _known("Not measured.", [*found, unmeasured])

    busy = link_state.busy(ends, facts, limits)
    spared = "link_busy" in plan["waived"] and not force and link_state.held_open(ends, facts) + busy
    measure = not ((passed and busy) or spared) or plan["take_over"]
    if measure:
        sharing = " Other programs were using the link, which lowers the figures." if busy else ""
        work = _known(f"Measured {plan['topology_text']}.{sharing}{caveat}", found)
    elif spared:
        work = _known("Not measured: the link is in use.", found + spared)
    else:
        work = _known(f"Not measured: the link is busy, and {unchanged}", found + busy, last["measurements"])
    work["schedule"] = schedule(ends, limits, bootstrap=bootstrap, measure=measure)
    work["comparison"] = Comparison(
        previous=last,
        fingerprint=fingerprint,
        tool="ib_write_bw" if plan["rdma"] else "iperf3",
        slower_percent=slower_percent,
        loads=link_state.loads(ends, facts) if busy else [],
        total_min_gbits=limits.total_min_gbits if plan["rdma"] else None,
    )
    return work


def record(work: GateWork, tasks: Tasks) -> Record | None:
    """What the nodes should remember. A run that was locked out, or only confirmed a busy link, learnt nothing."""
    report = gate_records.gather(tasks)
    failed = {found["name"] for found in faults(report["findings"])}
    if not work["comparison"] or "link_locked" in failed or not (failed or report["measurements"]):
        return None
    return gate_records.make(work["comparison"], work["outcome"]["note"], tasks)


def outcome(work: GateWork, tasks: Tasks) -> Outcome:
    known = work["outcome"]
    if made := record(work, tasks):
        found = known["findings"] + made["findings"]
        return Outcome(note=made["note"], measurements=made["measurements"], findings=found)
    found = gate_records.gather(tasks)["findings"]
    return {**known, "note": "Not measured." if faults(found) else known["note"], "findings": known["findings"] + found}
