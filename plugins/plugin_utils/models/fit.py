"""The memory that a model takes on a node: weights + cache for context x concurrency + the engine's overhead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ...module_utils.host.system import GIB
from ...module_utils.models.listing import Description
from ...module_utils.serving.ollama import DEFAULT_CONTEXT
from . import config_shape, gguf_shape
from .shape import Layer, Shape

# The least that a 128 GB Spark has shown as MemTotal.
SPARK_GIB = 119.7
# Running out can freeze the machine, so the rest is left to the system.
SHARE = 0.8
# A published vLLM log leaves 3.6 GiB beside weights and cache. The others are allowances.
TORCH_OVERHEAD, NCCL_OVERHEAD, GGUF_OVERHEAD = 4 * GIB, GIB, GIB
# A layer with a window also holds the batch of tokens that is being read.
BATCH_TOKENS = 8192
MEMORY_BYTES_PER_SECOND = 273e9
SLOW_TOKENS_PER_SECOND = 10
VALUE_BYTES = {
    "auto": 2,
    "bf16": 2,
    "bfloat16": 2,
    "fp16": 2,
    "float16": 2,
    "f16": 2,
    "fp8": 1,
    "fp8_e4m3": 1,
    "fp8_e5m2": 1,
}
MOST_NODES = 64
_SHORTEST_CONTEXT = 2048


@dataclass(frozen=True, kw_only=True)
class Load:
    """How a model is to be served."""

    # That it is split across.
    nodes: int = 1
    # 0: as many as its heads allow.
    tensor_parallel: int = 0
    # 0: the default, or the model's maximum if that is less.
    context: int = 0
    concurrency: int = 4
    kv_dtype: str = "auto"
    # 0: by the model's format.
    overhead_bytes: int = 0
    state_copies: int = 1


@dataclass(frozen=True, kw_only=True)
class Need:
    """Of the rank that needs most."""

    context: int
    tensor_parallel: int
    pipeline_parallel: int
    weights_bytes: int
    kv_bytes: int
    overhead_bytes: int

    @property
    def total_bytes(self) -> int:
        return self.weights_bytes + self.kv_bytes + self.overhead_bytes


def shape_of(description: Description) -> Shape:
    if description["gguf"]:
        return gguf_shape.read(description["gguf"], description["weights_bytes"])
    return config_shape.read(description["config"], description["weights_bytes"])


def _parallelism(shape: Shape, nodes: int, asked: int) -> tuple[int, int]:
    if shape.is_gguf:
        # Its engines put a whole copy on each node.
        return 1, 1
    most = max(ranks for ranks in range(1, nodes + 1) if nodes % ranks == 0 and shape.divides_among(ranks))
    tensor = asked or most
    return tensor, min(nodes // tensor, len(shape.layers) or nodes)


def _stages(layers: Sequence[Layer], count: int) -> list[Sequence[Layer]]:
    """As vLLM cuts them: layers that are left over go to the stages before the last."""
    each, spare = divmod(len(layers), count)
    stages, start = [], 0
    for stage in range(count):
        size = each + (count - 1 - spare <= stage < count - 1)
        stages.append(layers[start : start + size])
        start += size
    return stages


def tokens_held(layer: Layer, context: int, concurrency: int) -> int:
    tokens = context * concurrency
    return min(tokens, layer.window * concurrency + BATCH_TOKENS) if layer.window else tokens


def need(shape: Shape, load: Load) -> Need:
    """For an unknown architecture the cache is left out."""
    context = load.context or min(DEFAULT_CONTEXT, shape.max_context or DEFAULT_CONTEXT)
    tensor, pipeline = _parallelism(shape, load.nodes, load.tensor_parallel)
    overhead = load.overhead_bytes or (GGUF_OVERHEAD if shape.is_gguf else TORCH_OVERHEAD)

    def cache(layer: Layer) -> int:
        return (
            tokens_held(layer, context, load.concurrency) * layer.token_bytes(VALUE_BYTES[load.kv_dtype], tensor)
            + layer.state_bytes * load.concurrency * load.state_copies // tensor
        )

    layers = shape.layers or (Layer(),) * pipeline
    ranks = (
        Need(
            context=context,
            tensor_parallel=tensor,
            pipeline_parallel=pipeline,
            weights_bytes=shape.weights_bytes * len(stage) // (len(layers) * tensor),
            kv_bytes=sum(map(cache, stage)),
            overhead_bytes=overhead + NCCL_OVERHEAD * (tensor * pipeline > 1),
        )
        for stage in _stages(layers, pipeline)
    )
    return max(ranks, key=lambda rank: rank.total_bytes)


def top_speed(shape: Shape, needed: Need) -> float:
    """Tokens a second for one request, if reading the weights were all there is to it. Stages take turns."""
    return MEMORY_BYTES_PER_SECOND * needed.tensor_parallel / max(1, shape.weights_bytes * shape.active_share)


def slowness(shape: Shape, needed: Need) -> str:
    speed = top_speed(shape, needed)
    if shape.unknown or speed >= SLOW_TOKENS_PER_SECOND:
        return ""
    read = shape.weights_bytes * shape.active_share / needed.tensor_parallel / 1e9
    return f"at most {speed:.1f} tokens a second for one request, since each token reads {read:.0f} GB at 273 GB/s"


def _largest(low: int, high: int, holds: Callable[[int], bool]) -> int:
    """The largest number in this range for which it holds, or 0."""
    best = 0
    while low <= high:
        middle = (low + high) // 2
        best, low, high = (middle, middle + 1, high) if holds(middle) else (best, low, middle - 1)
    return best


def remedies(shape: Shape, load: Load, budget: float, *, can_split: bool = True, can_use_fp8: bool = True) -> list[str]:
    """Single changes after which it fits."""
    now = need(shape, load)

    def fits(other: Load) -> bool:
        return need(shape, other).total_bytes <= budget

    found = []
    counts = range(load.nodes + 1, MOST_NODES + 1) if can_split and not shape.is_gguf else ()
    if nodes := next((count for count in counts if fits(replace(load, nodes=count, tensor_parallel=0))), 0):
        found.append(f"more nodes: {nodes}{' (and room for its cache)' * bool(shape.unknown)}")
    steps = _largest(_SHORTEST_CONTEXT // 1024, now.context // 1024, lambda n: fits(replace(load, context=1024 * n)))
    if steps:
        found.append(f"a shorter context: {1024 * steps} tokens")
    if requests := _largest(1, load.concurrency, lambda count: fits(replace(load, concurrency=count))):
        found.append(f"less concurrency: {requests}")
    if can_use_fp8 and not shape.is_gguf and fits(replace(load, kv_dtype="fp8")):
        found.append("a cache in fp8")
    if (room := budget - now.kv_bytes - now.overhead_bytes) > 0 and now.weights_bytes:
        share = room / now.weights_bytes
        most = int(10 * share * shape.weights_bytes / GIB) / 10
        found.append(f"a smaller quantisation: weights of at most {most:.1f} GiB, {int(share * 100)}% of these")
    return found
