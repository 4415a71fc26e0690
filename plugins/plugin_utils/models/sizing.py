"""What one deployment takes on each of its nodes, and whether its engine can serve its model."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from ...module_utils.findings import Finding, finding
from ...module_utils.host.system import GIB
from ...module_utils.models.listing import Description
from ...module_utils.serving import ollama_limits
from ..engines import ENGINES, FROM_STORE, flags
from ..engines.base import Deployment, Sizing
from ..values import BadValueError
from . import families, fit
from .shape import Shape

# With these a model may reach further than its config says.
_STRETCHING_FLAGS = ("--hf-overrides", "--json-model-override-args", "--rope-scaling")
MOST_ALLOWANCE = 8 * GIB


def _task_of(description: Description, shape: Shape, paths: Collection[str]) -> str:
    if shape.is_gguf:
        is_pooled = description["gguf"].get("pooling_type") or shape.architecture in families.GGUF_ENCODERS
    else:
        named = description["config"].get("architectures")
        has_no_head = isinstance(named, list) and any(
            str(name).lower() == f"{shape.architecture}model" for name in named
        )
        is_pooled = "modules.json" in paths or shape.architecture in families.ENCODERS or has_no_head
    return "embedding" if is_pooled else "chat"


@dataclass(frozen=True)
class Tenant:
    deployment: Deployment
    shape: Shape
    task: str
    layout: str
    description: Description

    @classmethod
    def of(cls, deployment: Deployment, description: Description, paths: Collection[str]) -> "Tenant":
        shape = fit.shape_of(description)
        task = deployment["task"] or _task_of(description, shape, paths)
        return cls(deployment, shape, task, deployment["layout"] or "replicas", description)

    @property
    def name(self) -> str:
        return self.deployment["name"]

    @property
    def load(self) -> fit.Load:
        deployment = self.deployment
        return fit.Load(
            nodes=len(deployment["nodes"]) if self.layout == "split" else 1,
            tensor_parallel=deployment["tensor_parallel"] if self.layout == "split" else 0,
            context=deployment["context"] or 0,
            concurrency=deployment["concurrency"],
            kv_dtype=deployment["kv_dtype"],
            overhead_bytes=ENGINES[deployment["engine"]].overhead_bytes,
            state_copies=ENGINES[deployment["engine"]].state_copies,
        )

    @cached_property
    def need(self) -> fit.Need:
        need = fit.need(self.shape, self.load)
        if given := int(self.deployment["memory_gib"] * GIB):
            return replace(need, kv_bytes=max(0, given - need.weights_bytes - need.overhead_bytes))
        if self.shape.unknown and "memory_gib" in ENGINES[self.deployment["engine"]].honoured_keys:
            return replace(need, kv_bytes=min(MOST_ALLOWANCE, max(GIB, need.weights_bytes)))
        return need

    def sizing(self) -> Sizing:
        need, usual = self.need, fit.need(self.shape, self.load).kv_bytes
        tokens = 0 if self.shape.unknown else need.context * self.load.concurrency
        windows = (fit.tokens_held(one, need.context, self.load.concurrency) for one in self.shape.layers if one.window)
        return Sizing(
            layout=self.layout,
            task=self.task,
            family=self.shape.architecture,
            context=need.context,
            max_context=self.shape.max_context,
            tensor_parallel=need.tensor_parallel,
            pipeline_parallel=need.pipeline_parallel,
            weights_bytes=need.weights_bytes,
            kv_bytes=need.kv_bytes,
            overhead_bytes=need.overhead_bytes,
            cache_tokens=tokens * need.kv_bytes // usual if usual else tokens,
            window_tokens=max(windows, default=0),
            has_state=any(layer.state_bytes for layer in self.shape.layers),
        )

    def __str__(self) -> str:
        weights, cache, overhead = (
            f"{n / GIB:.1f}" for n in (self.need.weights_bytes, self.need.kv_bytes, self.need.overhead_bytes)
        )
        cache = "unknown" if self.shape.unknown and not self.need.kv_bytes else cache
        return f"{self.name} (weights {weights}, cache {cache}, overhead {overhead})"


def _objection(tenant: Tenant) -> BadValueError | None:
    deployment, shape, need = tenant.deployment, tenant.shape, tenant.need
    if misfit := ENGINES[deployment["engine"]].misfit(deployment, tenant.sizing(), shape.is_gguf):
        return misfit
    is_stretched = any(flags.name_of(word).startswith(_STRETCHING_FLAGS) for word in deployment["args"])
    # Ollama reads the limit of safetensors by rules of its own, which `cautions` applies.
    is_judged_here = shape.is_gguf or (deployment["engine"] in FROM_STORE and not is_stretched)
    if is_judged_here and need.context > shape.max_context > 0:
        cure = f"Set context to {shape.max_context} or less, or leave it out."
        return BadValueError(f"context {need.context}", f"at most the model's {shape.max_context}", cure)
    if not shape.divides_among(need.tensor_parallel):
        cure = "Leave tensor_parallel and pipeline_parallel out, and the plan chooses them."
        return BadValueError(f"tensor_parallel {need.tensor_parallel}", f"a divisor of its {shape.heads} heads", cure)
    if need.tensor_parallel * need.pipeline_parallel != tenant.load.nodes:
        return BadValueError(
            f"{tenant.load.nodes} nodes", f"no more than its {len(shape.layers)} layers", "Name fewer."
        )
    least = fit.need(shape, replace(tenant.load, concurrency=1)).total_bytes
    if 0 < deployment["memory_gib"] * GIB < least:
        expected = f"at least {least / GIB + 0.05:.1f}, for its weights, the engine and one request"
        could_split = tenant.layout == "replicas" and len(deployment["nodes"]) > 1
        cure = "Raise it, or lower context." + " Or set layout: split." * could_split
        return BadValueError(f"memory_gib {deployment['memory_gib']:g}", expected, cure)
    return None


def cautions(tenant: Tenant, is_spark: bool, ollama_version: str) -> list[Finding]:
    name, shape, found = tenant.name, tenant.shape, []
    if error := _objection(tenant):
        return [finding("model_unsuitable", "", f"{name}: {error.measured}", error.expected, cure=error.cure)]
    if tenant.deployment["engine"] == "ollama":
        found += ollama_limits.objections("", tenant.deployment, tenant.description, ollama_version)
    if shape.unknown and not tenant.deployment["memory_gib"]:
        counted = "only weights count"
        if tenant.need.kv_bytes:
            counted = f"its cache gets {tenant.need.kv_bytes / GIB:.1f} GiB, which memory_gib can change"
        measured = f"{name}: the architecture {shape.architecture} is unknown ({shape.unknown}), and {counted}"
        found.append(finding("fit_unknown", "", measured, "the size of its cache"))
    if any(flags.name_of(word).startswith(("--speculative", "-sc")) for word in tenant.deployment["args"]):
        cure = "Leave room for it on the node. If the start fails for want of cache, set memory_gib."
        found.append(finding("fit_unknown", "", f"{name}: speculative decoding is not counted", "its size", cure=cure))
    if is_spark and (slow := fit.slowness(shape, tenant.need)):
        found.append(finding("model_slow", "", f"{name}: {slow}", f"{fit.SLOW_TOKENS_PER_SECOND} or more"))
    return found
