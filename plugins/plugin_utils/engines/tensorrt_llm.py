"""TensorRT-LLM: trtllm-serve on one node or over Open MPI, from a checkpoint or from an engine built once."""

import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any, ClassVar

import yaml

from ...module_utils.serving.spec import INSIDE, Process, model_inside
from ...module_utils.supervisor.artifacts import OUTPUT, Artifact
from ...module_utils.supervisor.container import mount
from ..models import fit
from ..values import BadValueError
from . import containers, mpi
from .base import Deployment, Sizing
from .flags import Owned, owned
from .from_store import Rank, bare_process, digest_of

# Of what is free after loading. The cap on tokens is what sets the size.
MOST_OF_FREE = 0.8
CONVERTERS = {"llama": "llama", "mistral": "llama", "qwen2": "qwen", "qwen3": "qwen"}
EXAMPLES = "/app/tensorrt_llm/examples/models/core"
_OWNED_OPTIONS = {
    "max_seq_len": "Use the key context.",
    "max_batch_size": "Use the key concurrency.",
    "tensor_parallel_size": "Use the key tensor_parallel.",
    "pipeline_parallel_size": "Use the key pipeline_parallel.",
    "kv_cache_config.dtype": "Use the key kv_dtype.",
    "kv_cache_config.max_tokens": containers.BY_MEMORY,
    "kv_cache_config.free_gpu_memory_fraction": containers.BY_MEMORY,
}


def _options(rank: Rank) -> str:
    deployment, sizing = rank.deployment, rank.sizing
    if sizing["cache_tokens"]:
        size = {"max_tokens": sizing["cache_tokens"], "free_gpu_memory_fraction": MOST_OF_FREE}
    else:
        size = {"free_gpu_memory_fraction": round(sizing["kv_bytes"] / rank.node_memory_bytes, 2) or 0.01}
    kind = {"dtype": deployment["kv_dtype"]} if deployment["kv_dtype"] != "auto" else {}
    cache = {**deployment["options"].get("kv_cache_config", {}), **size, **kind}
    return yaml.safe_dump(
        deployment["options"] | {"kv_cache_config": cache, "enable_chunked_prefill": _is_chunked(rank)}
    )


def _is_chunked(rank: Rank) -> bool:
    """Otherwise a prompt is read in one go, which takes GiB of memory for a long context."""
    return bool(rank.deployment["options"].get("enable_chunked_prefill", not rank.deployment["build"]))


def _limits(rank: Rank) -> list[str]:
    context = rank.sizing["context"]
    batch = min(context, fit.BATCH_TOKENS) if _is_chunked(rank) else context
    words = ["--max_batch_size", str(rank.deployment["concurrency"]), "--max_seq_len", str(context)]
    return [*words, "--max_num_tokens", str(batch)]


def _parallelism(rank: Rank) -> list[str]:
    sizes = (rank.sizing["tensor_parallel"], rank.sizing["pipeline_parallel"])
    return ["--tp_size", str(sizes[0]), "--pp_size", str(sizes[1])] * rank.is_split


def _built_engine(rank: Rank) -> Artifact:
    name, sizing, provision = rank.deployment["name"], rank.sizing, rank.provision
    converter, checkpoint = f"{EXAMPLES}/{CONVERTERS[sizing['family']]}/convert_checkpoint.py", f"{OUTPUT}/checkpoint"
    missing = "This image has no trtllm-build, which 1.3.0 dropped. Remove the key build, or choose an older image."
    steps = (
        f"command -v trtllm-build || {{ echo {shlex.quote(missing)} >&2; exit 1; }}",
        shlex.join(
            ["python3", converter, "--model_dir", model_inside(name), "--output_dir", checkpoint, *_parallelism(rank)]
        ),
        shlex.join(["trtllm-build", "--checkpoint_dir", checkpoint, "--output_dir", OUTPUT, *_limits(rank)]),
        f"rm -r {checkpoint}",
    )
    process = bare_process(provision["image"], ["bash", "-ec", "\n".join(steps)])
    process["keeps_entrypoint"], process["prelude"] = True, containers.PRELUDE
    process["docker_options"] = containers.docker_options(rank.settings, gpu=rank.gpu, rdma=False)
    key = digest_of(provision["image"], provision["model_folder"], _parallelism(rank), _limits(rank))
    return Artifact(
        what=f"the TensorRT engine of {name}",
        place=str(PurePosixPath(provision["store"], "engines", key)),
        process=process,
        deployment=name,
        model_folder=provision["model_folder"],
        # The whole model is read, and an engine of the same size made.
        memory_bytes=sizing["weights_bytes"] * (len(rank.addresses) + 1) + sizing["overhead_bytes"],
        downloads={},
    )


def _engine_inside(name: str) -> str:
    return f"/engines/{name}"


class TensorrtLlm(containers.InContainer):
    title = "TensorRT-LLM"
    usual_port = 8080
    honoured_keys = (*containers.KEYS, "options", "build")
    alternatives: ClassVar[Mapping[str, str]] = {"backend": "It splits a model over Open MPI. Remove the key."}
    owned_flags: ClassVar[Mapping[str, Owned]] = {
        **owned("--max-seq-len", key="context"),
        **owned("--max-batch-size", key="concurrency"),
        **owned("--tp-size --tensor-parallel-size", key="tensor_parallel"),
        **owned("--pp-size --pipeline-parallel-size", key="pipeline_parallel"),
        **owned("--kv-cache-dtype", key="kv_dtype"),
        **owned("--port", key="port"),
        **owned("--host", cure="Use the key expose."),
        **owned("--backend", key="build", meanings={"pytorch": "false", "tensorrt": "true"}),
        **owned("--served-model-name", cure="Clients send the deployment's name."),
        **owned("--free-gpu-memory-fraction --kv-cache-free-gpu-memory-fraction", cure=containers.BY_MEMORY),
        **owned("--extra-llm-api-options --config", cure="Put the file's content under the key options."),
    }
    owned_variables: ClassVar[Mapping[str, str]] = containers.VARIABLES

    def objections(self, declared: Mapping[str, Any]) -> dict[str, BadValueError]:
        found, options = super().objections(declared), declared.get("options", {})
        if not isinstance(cache := options.get("kv_cache_config", {}), dict):
            return found | {"options.kv_cache_config": BadValueError(repr(cache), "a mapping")}
        for name in _OWNED_OPTIONS.keys() & {*options, *(f"kv_cache_config.{key}" for key in cache)}:
            found[f"options.{name}"] = BadValueError("the plan sets this", "no such entry", _OWNED_OPTIONS[name])
        if declared.get("kv_dtype", "auto") not in ("auto", *["fp8"] * (not declared.get("build"))):
            found["kv_dtype"] = BadValueError(repr(declared["kv_dtype"]), "auto, or fp8 without the key build")
        return found

    def misfit(self, deployment: Deployment, sizing: Sizing, is_gguf: bool) -> BadValueError | None:
        if sizing["task"] == "embedding":
            return BadValueError("an embedding model", "one for chat, for trtllm-serve", "Serve it with vllm.")
        if deployment["build"] and not is_gguf and sizing["family"] not in CONVERTERS:
            expected = f"one that can be built: {', '.join(CONVERTERS)}"
            return BadValueError(f"the architecture {sizing['family']}", expected, "Remove the key build.")
        return super().misfit(deployment, sizing, is_gguf)

    def command(self, rank: Rank) -> list[str]:
        deployment, model = rank.deployment, model_inside(rank.deployment["name"])
        built = [_engine_inside(deployment["name"]), "--backend", "tensorrt", "--tokenizer", model]
        words = ["trtllm-serve", *(built if deployment["build"] else [model])]
        words += ["--host", rank.api_address, "--port", str(deployment["port"]), *_limits(rank), *_parallelism(rank)]
        return [*words, "--extra_llm_api_options", f"{INSIDE}/options.yml", *deployment["args"]]

    def parser_command(self, rank: Rank) -> list[str]:
        """click refuses an unknown flag before it gives help."""
        return [*self.command(rank), "--help"]

    def additions(self, rank: Rank) -> list[Artifact]:
        return [mpi.image(rank)] * rank.is_split

    def artifacts(self, rank: Rank) -> list[Artifact]:
        return super().artifacts(rank) + ([_built_engine(rank)] if rank.deployment["build"] else [])

    def process(self, rank: Rank) -> Process:
        process = super().process(rank)
        process["files"]["options.yml"] = _options(rank)
        process["environment"]["CPATH"] = "/usr/local/cuda/include"
        if rank.deployment["build"]:
            process["docker_options"].append(
                mount(_built_engine(rank)["place"], _engine_inside(rank.deployment["name"]))
            )
        return mpi.around(process, rank, "trtllm-llmapi-launch") if rank.is_split else process
