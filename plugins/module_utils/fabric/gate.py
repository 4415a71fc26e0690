"""The gate as a whole. It needs no Ansible.

The fabric_gate role hands the schedule's steps to the modules; `run` hands them to any function that can reach the
nodes.
"""

import os
import socket
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..findings import Finding, faults, finding
from . import gid_check, link_lock, reach
from .bandwidth import ALL_RAILS, Report, Test
from .iperf import Iperf3
from .perftest import IbWriteBw
from .schedule import Limits, Round, Schedule, Step, schedule

__all__ = ["Limits", "combine", "lost", "open_ports", "perform", "run", "schedule"]

TESTS: dict[str, type[Test]] = {"ib_write_bw": IbWriteBw, "iperf3": Iperf3}
Results = list[Mapping[str, Any]]
Reach = Callable[[str, str, dict[str, Any]], Mapping[str, Any]]


def perform(tool: str, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """Do one step on this node."""
    if tool == "take_lock":
        return link_lock.take(**arguments)
    if tool == "release_lock":
        link_lock.release(arguments["holder"])
        return {}
    if tool == "roce_gid":
        return gid_check.check(**arguments)
    if tool == "rail_reach":
        return reach.listen(**arguments) if "lifetime" in arguments else reach.check(**arguments)
    settings = dict(arguments)
    action = {key: settings.pop(key) for key in ("mode", "rails", "lifetime") if key in settings}
    return TESTS[tool](**settings).perform(**action)


def lost(node: str, cause: str) -> Finding:
    return finding("node_lost", node, cause, "it answers until the gate ends", rail=ALL_RAILS)


def combine(results: Iterable[Mapping[str, Any]]) -> Report:
    report = Report(measurements=[], findings=[])
    for result in results:
        report["measurements"] += result.get("measurements", [])
        for found in result.get("findings", []):
            if found["name"] != "node_lost" or all(
                (known["name"], known["node"]) != ("node_lost", found["node"]) for known in report["findings"]
            ):
                report["findings"].append(found)
    return report


def open_ports(results: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    return {address: port for result in results for address, port in result.get("ports", {}).items()}


def _do(reach_node: Reach, tool: str, steps: Sequence[Step], **more: Any) -> Results:
    results: Results = []
    for step in steps:
        try:
            results.append(reach_node(step["node"], tool, step["arguments"] | more))
        except OSError as error:
            results.append({"findings": [lost(step["node"], str(error) or type(error).__name__)]})
    return results


def _round(reach_node: Reach, tool: str, steps: Round) -> Results:
    results: Results = []
    try:
        results += _do(reach_node, tool, steps["servers"])
        if not combine(results)["findings"]:
            results += _do(reach_node, tool, steps["clients"])
    finally:
        results += _do(reach_node, tool, steps["stops"])
    return results


def run(steps: Schedule, reach_node: Reach, lock_timeout: float = 300) -> Report:
    """`reach_node(node, tool, arguments)` returns what `perform` gives on that node, or raises OSError."""
    holder = f"process {os.getpid()} on {socket.gethostname()}"
    lease = {"holder": holder, "seconds": steps["lock"]["seconds"], "wait": lock_timeout}
    results = _do(reach_node, "take_lock", [steps["lock"]], **lease)

    def is_clear() -> bool:
        return not faults(combine(results)["findings"])

    try:
        if is_clear():
            results += _do(reach_node, "roce_gid", steps["roce_gid"])
        if is_clear():
            results += _do(reach_node, "rail_reach", steps["rail_reach"], lifetime=steps["reach_seconds"])
        if is_clear():
            results += _do(reach_node, "rail_reach", steps["rail_reach"], ports=open_ports(results))
        if is_clear():
            results += _round(reach_node, "ib_write_bw", steps["ib_write_bw"])
            if all(found["name"] != "node_lost" for found in combine(results)["findings"]):
                results += _round(reach_node, "iperf3", steps["iperf3"])
    finally:
        results += _do(reach_node, "release_lock", [steps["lock"]], holder=holder)
    return combine(results)
