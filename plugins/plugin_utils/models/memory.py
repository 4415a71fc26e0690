"""Whether all that is to run on a node fits in its memory together, and which models are split so that it does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...module_utils.findings import Finding, finding
from ...module_utils.host.system import GIB
from ...module_utils.node_facts import NodeFacts
from ..engines import ENGINES
from ..engines.base import Sizing
from ..gateway import placement
from ..plan import Plan
from . import fit, sizing
from .choice import Choice
from .request import Request, Want
from .shape import Shape
from .sizing import Tenant


def _on(node: str, tenants: Sequence[Tenant]) -> list[Tenant]:
    return [tenant for tenant in tenants if node in tenant.deployment["nodes"]]


def _total(tenants: Sequence[Tenant]) -> int:
    return sum(tenant.need.total_bytes for tenant in tenants)


def _lay_out(tenants: list[Tenant], budgets: Mapping[str, float]) -> list[Tenant]:
    """Replicas while there is room. Then the largest that is free to be split is, and so on."""

    def saving(tenant: Tenant) -> int:
        return tenant.need.total_bytes - replace(tenant, layout="split").need.total_bytes

    for tenant in sorted((one for one in tenants if not one.deployment["layout"]), key=lambda one: -saving(one)):
        is_crowded = any(_total(_on(node, tenants)) > budgets[node] for node in tenant.deployment["nodes"])
        if is_crowded and saving(tenant) > 0:
            tenants = [replace(one, layout="split") if one is tenant else one for one in tenants]
    return tenants


def _ways(tenant: Tenant, room: float) -> list[str]:
    deployment, engine = tenant.deployment, ENGINES[tenant.deployment["engine"]]
    if deployment["memory_gib"]:
        return [f"a memory_gib of at most {int(room / GIB)}"] * (room >= GIB)
    can_use_fp8 = "kv_dtype" in engine.honoured_keys
    ways = fit.remedies(tenant.shape, tenant.load, room, can_split=engine.can_split, can_use_fp8=can_use_fp8)
    if engine.can_split and tenant.layout == "replicas" and replace(tenant, layout="split").need.total_bytes <= room:
        return ["layout: split", *(way for way in ways if not way.startswith("more nodes"))]
    return ways


def _judge_node(node: str, tenants: list[Tenant], memory: int, share: float) -> list[Finding]:
    total, budget = _total(tenants), memory * share
    if total <= budget:
        return []
    cures = [
        f"For {tenant.name}, one of: {'; '.join(ways)}."
        for tenant in tenants
        if (ways := _ways(tenant, budget - total + tenant.need.total_bytes))
    ]
    cures += ["Or give deployments different nodes."] if cures and len(tenants) > 1 else []
    measured = f"{total / GIB:.1f} GiB for {', '.join(map(str, tenants))}"
    expected = f"at most {budget / GIB:.1f} GiB, which is {share:.0%} of its {memory / GIB:.1f} GiB"
    return [finding("memory_exceeded", node, measured, expected, cure=" ".join(cures))]


def _judge_buffers(node: str, total: int, budget: float, buffers: int) -> list[Finding]:
    """Only a warning: they are full only under a flood of large requests."""
    measured = f"{total / GIB:.1f} GiB for deployments, and up to {buffers / GIB:.1f} GiB for the gateway"
    expected = f"at most {(budget + buffers) / GIB:.1f} GiB together"
    return [finding("gateway_memory_short", node, measured, expected)] * (total > max(0, budget))


def _judge_undeployed(want: Want, shape: Shape, memory: Mapping[str, int], share: float) -> list[Finding]:
    """It need only be possible to serve it: on all nodes, for one short request."""
    needed = fit.need(shape, fit.Load(nodes=len(memory), context=2048, concurrency=1)).total_bytes
    if needed <= (budget := min(memory.values()) * share):
        return []
    measured = f"{want['key']} takes {needed / GIB:.1f} GiB on a node at the least"
    cure = "Choose a smaller quantisation. To fetch it all the same, waive this, or use `sparkrig models pull --force`."
    return [finding("memory_exceeded", "", measured, f"at most {budget / GIB:.1f} GiB", cure=cure)]


def of_node(facts: NodeFacts) -> int:
    return 1024 * facts["system"]["memory_kib"]["MemTotal"]


def judge(
    plan: Plan, facts: Mapping[str, NodeFacts], request: Request, choice: Choice
) -> tuple[dict[str, Sizing], list[Finding]]:
    memory = {node: of_node(facts[node]) for node in sorted(facts)}
    by_name = {deployment["name"]: deployment for deployment in plan["deployments"]}
    tenants, found = [], []
    for want in request["models"]:
        if description := choice["descriptions"].get(want["key"]):
            listing = choice["listings"].get(want["key"])
            paths = [file["path"] for file in listing["files"]] if listing else []
            tenants += [Tenant.of(by_name[name], description, paths) for name in want["deployments"]]
            if not want["deployments"]:
                found += _judge_undeployed(want, fit.shape_of(description), memory, request["share"])
        elif cause := choice["undescribed"].get(want["key"]):
            measured = f"{', '.join(want['deployments'])} is not counted; {cause}"
            found.append(finding("fit_unknown", "", measured, "its size, before it is loaded"))
    buffers = placement.reserved_bytes(plan, facts)
    budgets = {node: total * request["share"] - buffers.get(node, 0) for node, total in memory.items()}
    tenants = _lay_out(tenants, budgets)
    ollama_version = plan["role_settings"]["ollama_version"].removeprefix("v")
    found += [caution for tenant in tenants for caution in sizing.cautions(tenant, plan["gpu"], ollama_version)]
    for node, total in memory.items():
        exceeded = _judge_node(node, _on(node, tenants), total, request["share"])
        found += exceeded or _judge_buffers(node, _total(_on(node, tenants)), budgets[node], buffers.get(node, 0))
    return {tenant.name: tenant.sizing() for tenant in tenants}, found
