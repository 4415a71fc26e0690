"""vLLM: on one node, or across nodes by its own --nnodes or on Ray."""

import math
import re
from collections.abc import Mapping
from typing import ClassVar

from ...module_utils.serving.spec import Process, model_inside
from ...module_utils.supervisor.artifacts import Artifact
from . import containers, ray
from .base import total_bytes
from .flags import Owned, owned
from .from_store import Rank

# It rounds each request up to blocks of this many tokens, and keeps one block for itself.
BLOCK_TOKENS = 16
# It pads its blocks where layers have a window or a state.
UNEVEN_SLACK_BYTES = 2**29
# Less than the supervisor waits for a stop.
DRAIN_SECONDS = 30
# Their names are looked up only after the command line is parsed. Other versions keep them elsewhere.
_CHECK_PARSERS = """\
with contextlib.suppress(ImportError, AttributeError):
    from vllm.reasoning import ReasoningParserManager as reasoning
    from vllm.tool_parsers import ToolParserManager as tools
    for name, known, plugin in (
        (given.tool_call_parser, tools.list_registered(), given.tool_parser_plugin),
        (given.reasoning_parser, reasoning.list_registered(), given.reasoning_parser_plugin),
    ):
        if name and name not in known and not plugin:
            parser.error(f"there is no parser {name}; there are {', '.join(known)}")
"""


def _can_drain(image: str) -> bool:
    """Only upstream's tags tell the version, and an older one would refuse the flag."""
    version = re.search(r"vllm/vllm-openai:v(\d+)\.(\d+)", image)
    return bool(version and (int(version[1]), int(version[2])) >= (0, 28))


def _memory(rank: Rank) -> list[str]:
    """Without a share it asks for nearly all memory to be free, whatever the cache's size."""
    sizing = rank.sizing
    share = min(95, math.ceil(100 * total_bytes(sizing) / rank.node_memory_bytes)) / 100
    words = ["--gpu-memory-utilization", str(share)]
    if sizing["cache_tokens"] and sizing["kv_bytes"]:
        rounding = sizing["kv_bytes"] * BLOCK_TOKENS * (rank.deployment["concurrency"] + 1) // sizing["cache_tokens"]
        size = sizing["kv_bytes"] + rounding + UNEVEN_SLACK_BYTES * bool(sizing["window_tokens"] or sizing["has_state"])
        words += ["--kv-cache-memory-bytes", str(size)]
    return words


def _is_on_ray(rank: Rank) -> bool:
    return rank.is_split and rank.deployment["backend"] == "ray"


def _parallelism(rank: Rank) -> list[str]:
    if not rank.is_split:
        return []
    words = ["--tensor-parallel-size", str(rank.sizing["tensor_parallel"])]
    words += ["--pipeline-parallel-size", str(rank.sizing["pipeline_parallel"])]
    if _is_on_ray(rank):
        return [*words, "--distributed-executor-backend", "ray"]
    words += ["--nnodes", str(len(rank.addresses)), "--node-rank", str(rank.number)]
    words += ["--master-addr", rank.addresses[0], "--master-port", str(rank.deployment["link_port"])]
    return words + ["--headless"] * bool(rank.number)


class Vllm(containers.InContainer):
    title = "vLLM"
    usual_port = 8000
    # A prompt's tokens are counted only once it is read, but the cache fills with each chunk.
    counters = ("vllm:generation_tokens_total", "vllm:prompt_tokens_total", "vllm:kv_cache_usage_perc")
    honoured_keys = (*containers.KEYS, "backend")
    alternatives: ClassVar[Mapping[str, str]] = {"options": "Put its flags in args."}
    owned_flags: ClassVar[Mapping[str, Owned]] = {
        **owned("--max-model-len", key="context"),
        **owned("--max-num-seqs", key="concurrency"),
        **owned("--tensor-parallel-size -tp", key="tensor_parallel"),
        **owned("--pipeline-parallel-size -pp", key="pipeline_parallel"),
        **owned("--distributed-executor-backend", key="backend", meanings={"mp": "native"}),
        **owned("--kv-cache-dtype", key="kv_dtype"),
        **owned("--revision", key="revision"),
        **owned("--port", key="port"),
        **owned("--host --uds", cure="Use the key expose."),
        **owned("--model", cure="Use the key model."),
        **owned("--runner", cure="Use the key task."),
        **owned("--served-model-name", cure="Clients send the deployment's name."),
        **owned(
            "--gpu-memory-utilization --device-memory-utilization --kv-cache-memory-bytes --num-gpu-blocks-override",
            cure=containers.BY_MEMORY,
        ),
        **owned("--cpu-offload-gb --kv-offloading-size --offload-group-size", cure=containers.NO_OFFLOAD),
        **owned("--nnodes -n --node-rank -r --master-addr --master-port --headless", cure=containers.BY_THE_PLAN),
        **owned("--data-parallel-size -dp", cure=containers.FOR_REPLICAS),
        **owned("--api-key --ssl-keyfile --ssl-certfile", cure=containers.NO_KEY),
        **owned("--hf-token", cure="Engines run offline; use models_hf_token."),
        **owned("--config", cure=containers.NO_FILE),
    }
    owned_variables: ClassVar[Mapping[str, str]] = {
        **containers.VARIABLES,
        **dict.fromkeys(("VLLM_HOST_IP", "RAY_ADDRESS"), containers.BY_THE_PLAN),
        "VLLM_API_KEY": containers.NO_KEY,
    }

    def command(self, rank: Rank) -> list[str]:
        deployment, sizing = rank.deployment, rank.sizing
        words = ["vllm", "serve", model_inside(deployment["name"]), "--served-model-name", deployment["name"]]
        words += ["--host", rank.api_address, "--port", str(deployment["port"])]
        # Some encoders take a little less than their config says, and vLLM knows how much.
        if deployment["context"] or not (sizing["task"] == "embedding" and sizing["context"] == sizing["max_context"]):
            words += ["--max-model-len", str(sizing["context"])]
        words += ["--max-num-seqs", str(deployment["concurrency"]), *_memory(rank)]
        words += ["--kv-cache-dtype", deployment["kv_dtype"]] * (deployment["kv_dtype"] != "auto")
        words += ["--runner", "pooling"] * (sizing["task"] == "embedding")
        words += ["--shutdown-timeout", str(DRAIN_SECONDS)] * _can_drain(deployment["image"])
        return [*words, *_parallelism(rank), *deployment["args"]]

    def parser_command(self, rank: Rank) -> list[str]:
        return containers.parse_only("vllm.entrypoints.cli.main", self.command(rank)[1:], _CHECK_PARSERS)

    def additions(self, rank: Rank) -> list[Artifact]:
        return [ray.image(rank)] * _is_on_ray(rank)

    def process(self, rank: Rank) -> Process:
        process = super().process(rank)
        process["environment"] |= {"VLLM_HOST_IP": rank.address, "VLLM_NO_USAGE_STATS": "1"}
        return ray.around(process, rank) if _is_on_ray(rank) else process
