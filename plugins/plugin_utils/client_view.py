"""Judges what the nodes have said of their deployments as a client would find it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

from ..module_utils.findings import Finding, faults, finding, findings_of
from ..module_utils.serving.questions import Question, Reply
from ..module_utils.serving.status import Member, Status

# By node, what deployment_control returned with the state `read`.
Readings = Mapping[str, Mapping[str, Any]]


def readable(results: Readings) -> dict[str, Mapping[str, Any]]:
    return {node: result for node, result in sorted(results.items()) if "deployments" in result}


def questions_by_asker(readings: Readings) -> dict[str, list[Question]]:
    """The gateway's node asks all replicas. If it cannot, or is not among these nodes, each node asks its own."""
    askers: dict[str, list[Question]] = {node: list(own["questions"]) for node, own in readings.items()}
    gateway = next((node for node, own in readings.items() if own["has_gateway"]), None)
    if gateway is None:
        return askers
    routed: list[Question] = [{**one, "is_through_gateway": True} for own in askers.values() for one in own]
    if readings[gateway]["gateway_takes_questions"]:
        return {gateway: routed}
    askers[gateway] += routed
    return askers


def _take_replies(status: Status, replies: Sequence[Reply]) -> None:
    found = findings_of(replies)
    if not faults(found) and not any(one["answer"] for one in replies):
        found.append(finding("no_answer", status["node"], f"{status['name']} could not be asked", "an answer"))
    status["findings"] += found
    if not faults(found):
        status["detail"] = f"answered {max(one['answer'] for one in replies)[:60]!r}"
    elif faults(found)[0]["name"] in ("no_answer", "wrong_answer"):
        status["state"] = "not answering"
    else:
        status["state"] = "not reachable"


def _missing_members(name: str, members: Sequence[Member]) -> Iterator[Finding]:
    """Nodes are compared by the names in their specs, which a renamed host keeps."""
    present = {one["node"] for one in members}
    for ranks in sorted({tuple(one["ranks"]) for one in members}):
        for number, node in enumerate(ranks):
            if node not in present:
                rank = "head" if number == 0 else f"rank {number}"
                yield finding("rank_missing", "", f"{name} has no {rank}, which was on {node}", "all its ranks")
    # A record is older than the others on a replica that a change has not reached.
    if len(members) < (wanted := min(one["replicas"] for one in members)):
        yield finding("rank_missing", "", f"{name} has {len(members)} of {wanted} replicas", "all its replicas")


def _not_serving(name: str, statuses: Sequence[Status]) -> Iterator[Finding]:
    leading = [one for one in statuses if one["role"] != "worker"]
    if any(one["state"] == "ready" for one in leading) or any(faults(one["findings"]) for one in statuses):
        return
    for one in leading:
        if one["state"] != "stopped":
            measured = f"{name}: {one['detail'] or one['state']}"
            yield finding("not_serving", one["node"], measured, "a replica that is ready")


def _of_the_cluster(readings: Readings, *, is_whole: bool, gateway_enabled: bool) -> Iterator[Finding]:
    statuses, members = defaultdict(list), defaultdict(list)
    for own in readings.values():
        for status in own["deployments"]:
            statuses[status["name"]].append(status)
        for name, member in own["members"].items():
            members[name].append(member)
    running = sorted(name for name, own in statuses.items() if any(one["state"] != "stopped" for one in own))
    for name in running:
        yield from _not_serving(name, statuses[name])
        if is_whole and len(members[name]) == len(statuses[name]):
            yield from _missing_members(name, members[name])
    if is_whole and running and gateway_enabled and not any(own["has_gateway"] for own in readings.values()):
        yield finding("gateway_missing", "", "no node has the gateway", "one has it, since gateway_enabled is true")


def judge(
    results: Readings, asked: Readings, nodes: Sequence[str], *, gateway_enabled: bool
) -> dict[str, Mapping[str, Any]]:
    """Return the results with each replica's answer, and the cluster's findings among the first node's troubles.

    `asked` holds what the askers returned. What is missing is judged only if all `nodes` have been read.
    """
    readings: dict[str, Any] = deepcopy(readable(results))
    replies = [one for own in asked.values() for one in own.get("replies", [])]
    for node, own in readings.items():
        due = {question["name"] for question in own["questions"]}
        for status in (one for one in own["deployments"] if one["name"] in due):
            _take_replies(status, [one for one in replies if one["name"] == status["name"] and one["node"] == node])
    if readings:
        found = list(_of_the_cluster(readings, is_whole=set(nodes) <= set(readings), gateway_enabled=gateway_enabled))
        readings[min(readings)]["troubles"] += found
    return {**results, **readings}
