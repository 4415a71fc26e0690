"""Whether all that is to run on a node fits in its memory together."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils.findings import Finding, finding
from ...module_utils.host.system import GIB
from ...module_utils.node_facts import NodeFacts
from ..engines import ENGINES
from ..engines.base import Deployment
from ..plan import Plan
from . import fit
from .choice import Choice
from .request import Request, Want
from .shape import Shape


@dataclass(frozen=True)
class _Tenant:
    deployment: Deployment
    shape: Shape
    load: fit.Load
    need: fit.Need

    def __str__(self) -> str:
        weights, cache, overhead = (
            f"{n / GIB:.1f}" for n in (self.need.weights_bytes, self.need.kv_bytes, self.need.overhead_bytes)
        )
        cache = "unknown" if self.shape.unknown else cache
        return f"{self.deployment['name']} (weights {weights}, cache {cache}, overhead {overhead})"


def _tenant(deployment: Deployment, shape: Shape) -> _Tenant:
    load = fit.Load(
        nodes=len(deployment["nodes"]) if deployment["layout"] == "split" else 1,
        context=deployment["context"] or 0,
        concurrency=deployment["concurrency"],
        overhead_bytes=ENGINES[deployment["engine"]].overhead_bytes,
    )
    return _Tenant(deployment, shape, load, fit.need(shape, load))


def _cautions(tenant: _Tenant, is_spark: bool) -> list[Finding]:
    name, shape, found = tenant.deployment["name"], tenant.shape, []
    if shape.unknown:
        measured = f"{name}: the architecture {shape.architecture} is unknown ({shape.unknown}), and only weights count"
        found.append(finding("fit_unknown", "", measured, "the size of its cache"))
    if shape.is_gguf and tenant.need.context > shape.max_context > 0:
        cure = f"Set context to {shape.max_context} or less, or leave it out."
        found.append(
            finding(
                "model_unsuitable",
                "",
                f"{name}: context {tenant.need.context}",
                f"at most the model's {shape.max_context}",
                cure=cure,
            )
        )
    if is_spark and (slow := fit.slowness(shape, tenant.need)):
        found.append(finding("model_slow", "", f"{name}: {slow}", f"{fit.SLOW_TOKENS_PER_SECOND} or more"))
    return found


def _judge_node(node: str, tenants: list[_Tenant], memory: int, share: float) -> list[Finding]:
    total, budget = sum(tenant.need.total_bytes for tenant in tenants), memory * share
    if total <= budget:
        return []
    cures = []
    for tenant in tenants:
        engine, room = ENGINES[tenant.deployment["engine"]], budget - total + tenant.need.total_bytes
        if ways := fit.remedies(
            tenant.shape, tenant.load, room, can_split=engine.can_split, can_use_fp8=engine.can_split
        ):
            cures.append(f"For {tenant.deployment['name']}, one of: {'; '.join(ways)}.")
    cures += ["Or give deployments different nodes."] if cures and len(tenants) > 1 else []
    measured = f"{total / GIB:.1f} GiB for {', '.join(map(str, tenants))}"
    expected = f"at most {budget / GIB:.1f} GiB, which is {share:.0%} of its {memory / GIB:.1f} GiB"
    return [finding("memory_exceeded", node, measured, expected, cure=" ".join(cures))]


def _judge_undeployed(want: Want, shape: Shape, memory: Mapping[str, int], share: float) -> list[Finding]:
    """It need only be possible to serve it: on all nodes, for one short request."""
    needed = fit.need(shape, fit.Load(nodes=len(memory), context=2048, concurrency=1)).total_bytes
    if needed <= (budget := min(memory.values()) * share):
        return []
    measured = f"{want['key']} takes {needed / GIB:.1f} GiB on a node at the least"
    cure = "Choose a smaller quantisation. To fetch it all the same, waive this, or use `sparkrig models pull --force`."
    return [finding("memory_exceeded", "", measured, f"at most {budget / GIB:.1f} GiB", cure=cure)]


def judge(plan: Plan, facts: Mapping[str, NodeFacts], request: Request, choice: Choice) -> list[Finding]:
    memory = {node: 1024 * facts[node]["system"]["memory_kib"]["MemTotal"] for node in sorted(facts)}
    by_name = {deployment["name"]: deployment for deployment in plan["deployments"]}
    tenants, found = [], []
    for want in request["models"]:
        if description := choice["descriptions"].get(want["key"]):
            shape = fit.shape_of(description)
            tenants += [_tenant(by_name[name], shape) for name in want["deployments"]]
            found += [] if want["deployments"] else _judge_undeployed(want, shape, memory, request["share"])
        elif cause := choice["undescribed"].get(want["key"]):
            measured = f"{', '.join(want['deployments'])} is not counted; {cause}"
            found.append(finding("fit_unknown", "", measured, "its size, before it is loaded"))
    found += [caution for tenant in tenants for caution in _cautions(tenant, plan["gpu"])]
    for node, total in memory.items():
        found += _judge_node(node, [t for t in tenants if node in t.deployment["nodes"]], total, request["share"])
    return found
