"""Everything that can be known to be wrong before anything changes."""

from collections.abc import Mapping, Sequence
from itertools import permutations
from typing import Any

from ..module_utils import own_units
from ..module_utils.findings import Finding, finding
from ..module_utils.host import gpu, system
from ..module_utils.node_facts import NodeFacts
from . import docker
from .plan import Plan


def _system(node: str, facts: system.System, systems: Sequence[str], architectures: Sequence[str]) -> list[Finding]:
    if facts["name"] in systems and facts["architecture"] in architectures:
        return []
    expected = f"{' or '.join(systems)} on {' or '.join(architectures)}"
    return [finding("unsupported_system", node, f"{facts['name']} on {facts['architecture']}", expected)]


def _disk(node: str, facts: system.System, min_free_gib: float) -> list[Finding]:
    return [
        finding("disk_low", node, f"{free / system.GIB:.1f} GiB free for {path}", f"at least {min_free_gib:g} GiB")
        for path, free in facts["free_bytes"].items()
        if free < min_free_gib * system.GIB
    ]


def _kernel(node: str, facts: system.System, uses_rdma: bool) -> list[Finding]:
    found = system.judge_kho(node, facts["kernel"], facts["memory_kib"])
    return found if uses_rdma else [{**fault, "severity": "warning"} for fault in found]


def _drivers(facts: Mapping[str, NodeFacts]) -> list[Finding]:
    drivers = {node: facts[node]["gpu"]["gpus"][0]["driver"] for node in sorted(facts) if facts[node]["gpu"]["gpus"]}
    if len(set(drivers.values())) < 2:
        return []
    measured = ", ".join(f"{driver} on {node}" for node, driver in drivers.items())
    return [finding("driver_mismatch", "", measured, "one version")]


def _clocks(facts: Mapping[str, NodeFacts], max_skew: float) -> list[Finding]:
    """Each lead is known only within bounds, so a slow login is never taken for a wrong clock."""
    leads = {node: facts[node]["clock"]["lead"] for node in facts}
    gaps = [(leads[ahead][0] - leads[behind][1], ahead, behind) for ahead, behind in permutations(leads, 2)]
    gap, ahead, behind = max(gaps, default=(0.0, "", ""))
    if gap <= max_skew:
        return []
    return [finding("clock_skew", ahead, f"at least {gap:.1f} s ahead of {behind}", f"within {max_skew:g} s")]


def of_node(
    node: str,
    facts: NodeFacts,
    *,
    needs_gpu: bool,
    uses_rdma: bool,
    systems: Sequence[str],
    architectures: Sequence[str],
    driver_branch: int,
    min_free_gib: float,
) -> list[Finding]:
    found = _system(node, facts["system"], systems, architectures) + _disk(node, facts["system"], min_free_gib)
    found += gpu.judge(node, facts["gpu"], driver_branch) if needs_gpu else []
    return found + _kernel(node, facts["system"], uses_rdma) + own_units.overridden(node, facts["units"])


def between_nodes(facts: Mapping[str, NodeFacts], needs_gpu: bool, max_clock_skew: float) -> list[Finding]:
    return (_drivers(facts) if needs_gpu else []) + _clocks(facts, max_clock_skew)


def problems(
    plan: Plan, facts: Mapping[str, NodeFacts], *, max_clock_skew: float, docker_log_rotation: bool, **limits: Any
) -> list[Finding]:
    found = list(plan["findings"]["serving"])
    for node in sorted(facts):
        found += of_node(node, facts[node], needs_gpu=plan["gpu"], uses_rdma=plan["rdma"] and len(facts) > 1, **limits)
        found += docker.changes(facts[node], node, plan, docker_log_rotation)["findings"]
    found += between_nodes(facts, plan["gpu"], max_clock_skew)
    return found + plan["findings"]["cabling"] + plan["findings"]["rail_changes"]
