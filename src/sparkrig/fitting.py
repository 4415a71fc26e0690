"""Whether a model fits, worked out with no cluster and no download of weights."""

import os
from dataclasses import dataclass
from pathlib import Path

from ansible_collections.sparkrig.cluster.plugins.module_utils import files
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.host.system import GIB
from ansible_collections.sparkrig.cluster.plugins.module_utils.models import folders, hub, library, sources
from ansible_collections.sparkrig.cluster.plugins.module_utils.models.listing import Description
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models import fit as arithmetic

from .errors import InputError, SparkrigError


@dataclass(frozen=True, kw_only=True)
class PerNode:
    """Of the node that needs most."""

    weights_bytes: int
    kv_bytes: int | None
    overhead_bytes: int
    # What is left of the budget; below zero if it does not fit.
    headroom_bytes: int
    budget_bytes: int
    memory_bytes: int


@dataclass(frozen=True, kw_only=True)
class Fit:
    model: str
    architecture: str
    # None if the weights fit and the architecture, and so the cache, is unknown.
    fits: bool | None
    # These two are for the whole model.
    weights_bytes: int
    kv_bytes_per_token: int | None
    nodes: int
    tensor_parallel: int
    pipeline_parallel: int
    context: int
    concurrency: int
    kv_dtype: str
    per_node: PerNode
    max_tokens_per_second: float | None
    # Single changes after which it would fit.
    would_fit: list[str]
    warnings: list[str]


def _from_hub(source: str, revision: str, warnings: list[str]) -> Description:
    home = Path(os.environ.get("HF_HOME") or "~/.cache/huggingface").expanduser()
    token = os.environ.get("HF_TOKEN", "").strip() or files.read_value(home / "token")
    try:
        return hub.Hub(os.environ.get("HF_ENDPOINT") or hub.ENDPOINT, token).listing(source, revision)["description"]
    except FindingError as error:
        cached = folders.read_cached(source, revision, [Path(os.environ.get("HF_HUB_CACHE") or home)])
        if not cached:
            raise
        warnings.append(f"This is your cached copy at {cached['revision'][:12]}; {error.finding['measured']}.")
        return cached["description"]


def _describe(model: str, revision: str, warnings: list[str]) -> Description:
    path = Path(os.path.expanduser(model))  # noqa: PTH111 - Path.expanduser raises for an unknown user.
    source = "" if model.startswith(("/", "./", "../", "~")) else sources.read(model)
    if model and os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a name that is too long.
        folder = path.parent if path.suffix in (".json", ".safetensors") and path.is_file() else path
        listing = folders.read_path(str(next(iter(folders.snapshots(folder, "")), folder).absolute()))
        return listing["description"]
    if not source:
        raise InputError(f"{model!r} is no folder or file here, and no name such as Qwen/Qwen3-8B or gpt-oss:20b.")
    if sources.kind_of(source) == "hub":
        return _from_hub(source, revision, warnings)
    if ":" not in model and "/" not in model:
        raise InputError(f"There is no folder {model!r} here. For Hugging Face write owner/name, for Ollama name:tag.")
    return library.listing(source)["description"]


def fit(
    model: str | os.PathLike[str],
    *,
    nodes: int = 1,
    context: int | None = None,
    concurrency: int = 4,
    kv_dtype: str = "auto",
    memory_gib: float = arithmetic.SPARK_GIB,
    revision: str = "",
) -> Fit:
    """`model` is a Hugging Face id, a name in Ollama's library, a folder or a GGUF file."""
    limits = {
        "nodes": (nodes, arithmetic.MOST_NODES),
        "concurrency": (concurrency, 1024),
        "memory_gib": (memory_gib, 2**16),
    }
    for name, (value, most) in (limits | {"context": (1 if context is None else context, 2**24)}).items():
        if not 0 < value <= most:
            raise InputError(f"{name} is {value}; it must be above 0 and at most {most}.")
    if kv_dtype.lower() not in arithmetic.VALUE_BYTES:
        raise InputError(f"kv_dtype is {kv_dtype!r}; it must be one of {', '.join(arithmetic.VALUE_BYTES)}.")
    warnings: list[str] = []
    try:
        shape = arithmetic.shape_of(_describe(os.fspath(model).strip(), revision, warnings))
    except FindingError as error:
        is_input = error.finding["name"] in ("model_not_found", "model_unreadable")
        raise (InputError if is_input else SparkrigError)(str(error)) from None
    load = arithmetic.Load(nodes=nodes, context=context or 0, concurrency=concurrency, kv_dtype=kv_dtype.lower())
    need, budget = arithmetic.need(shape, load), int(memory_gib * GIB * arithmetic.SHARE)
    is_over = need.total_bytes > budget
    cautions = {
        f"The architecture {shape.architecture} is unknown: {shape.unknown}. Its cache is not counted.": shape.unknown,
        f"The model is made for at most {shape.max_context} tokens of context.": need.context > shape.max_context > 0,
        "A GGUF model cannot be split, so each node holds all of it.": shape.is_gguf and nodes > 1,
        f"It will be slow: {(slow := arithmetic.slowness(shape, need))}.": slow,
    }
    return Fit(
        model=os.fspath(model),
        architecture=shape.architecture,
        fits=False if is_over else None if shape.unknown else True,
        weights_bytes=shape.weights_bytes,
        kv_bytes_per_token=None if shape.unknown else shape.kv_bytes_per_token(arithmetic.VALUE_BYTES[load.kv_dtype]),
        nodes=nodes,
        tensor_parallel=need.tensor_parallel,
        pipeline_parallel=need.pipeline_parallel,
        context=need.context,
        concurrency=concurrency,
        kv_dtype=load.kv_dtype,
        per_node=PerNode(
            weights_bytes=need.weights_bytes,
            kv_bytes=None if shape.unknown else need.kv_bytes,
            overhead_bytes=need.overhead_bytes,
            headroom_bytes=budget - need.total_bytes,
            budget_bytes=budget,
            memory_bytes=int(memory_gib * GIB),
        ),
        max_tokens_per_second=None if shape.unknown else round(arithmetic.top_speed(shape, need), 1),
        would_fit=arithmetic.remedies(shape, load, budget) if is_over else [],
        warnings=warnings + [text for text, applies in cautions.items() if applies],
    )
