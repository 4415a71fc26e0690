"""SGLang: on one node, or across nodes by its own --nnodes."""

import math
from collections.abc import Mapping
from typing import ClassVar

from ...module_utils.serving.spec import Process, ShareOfFree, model_inside
from . import containers
from .base import total_bytes
from .flags import Owned, owned
from .from_store import Rank

_CACHE_TYPES = {"fp8": "fp8_e4m3"}
# It keeps a few tokens for itself, and would cut a request of the whole context short.
SPARE_TOKENS = 64


def _parallelism(rank: Rank) -> list[str]:
    words = ["--tp-size", str(rank.sizing["tensor_parallel"]), "--pp-size", str(rank.sizing["pipeline_parallel"])]
    words += ["--nnodes", str(len(rank.addresses)), "--node-rank", str(rank.number)]
    return [*words, "--dist-init-addr", f"{rank.addresses[0]}:{rank.deployment['link_port']}"] * rank.is_split


class Sglang(containers.InContainer):
    title = "SGLang"
    usual_port = 30000
    # Its other counts of tokens move only when a request ends.
    counters = ("sglang:realtime_tokens_total",)
    # With its prefix cache and overlapped scheduling.
    state_copies = 5
    may_shrink_cache = True
    alternatives: ClassVar[Mapping[str, str]] = {
        "backend": "It splits a model by itself. Remove the key.",
        "options": "Put its flags in args.",
    }
    owned_flags: ClassVar[Mapping[str, Owned]] = {
        **owned("--context-length", key="context"),
        **owned("--max-running-requests", key="concurrency"),
        **owned("--tp-size --tensor-parallel-size", key="tensor_parallel"),
        **owned("--pp-size --pipeline-parallel-size", key="pipeline_parallel"),
        **owned("--kv-cache-dtype", key="kv_dtype"),
        **owned("--revision", key="revision"),
        **owned("--port", key="port"),
        **owned("--host", cure="Use the key expose."),
        **owned("--model-path --model", cure="Use the key model."),
        **owned("--is-embedding", cure="Use the key task."),
        **owned("--served-model-name", cure="Clients send the deployment's name."),
        **owned("--mem-fraction-static --max-total-tokens --max-mamba-cache-size", cure=containers.BY_MEMORY),
        **owned("--cpu-offload-gb --offload-group-size --enable-hierarchical-cache", cure=containers.NO_OFFLOAD),
        **owned("--nnodes --node-rank --dist-init-addr --nccl-init-addr", cure=containers.BY_THE_PLAN),
        **owned("--dp-size --data-parallel-size", cure=containers.FOR_REPLICAS),
        **owned("--api-key --admin-api-key --ssl-keyfile --ssl-certfile", cure=containers.NO_KEY),
        **owned("--config", cure=containers.NO_FILE),
    }
    owned_variables: ClassVar[Mapping[str, str]] = {**containers.VARIABLES, "SGLANG_HOST_IP": containers.BY_THE_PLAN}

    def _cache(self, rank: Rank) -> list[str]:
        """Left to itself, it gives windows and states fixed shares, far more than they need."""
        tokens, in_window = rank.sizing["cache_tokens"], rank.sizing["window_tokens"]
        words = ["--max-total-tokens", str(tokens + SPARE_TOKENS)]
        words += ["--swa-full-tokens-ratio", str(min(1, math.ceil(1000 * in_window / tokens) / 1000))] * bool(in_window)
        states = self.state_copies * rank.deployment["concurrency"]
        return words + ["--max-mamba-cache-size", str(states)] * rank.sizing["has_state"]

    def command(self, rank: Rank) -> list[str]:
        deployment, sizing = rank.deployment, rank.sizing
        # Older images have no `sglang serve`.
        words = ["python3", "-m", "sglang.launch_server", "--model-path", model_inside(deployment["name"])]
        words += ["--served-model-name", deployment["name"], "--host", rank.api_address]
        words += ["--port", str(deployment["port"]), "--context-length", str(sizing["context"])]
        words += ["--max-running-requests", str(deployment["concurrency"])]
        words += self._cache(rank) if sizing["cache_tokens"] else []
        if deployment["kv_dtype"] != "auto":
            words += ["--kv-cache-dtype", _CACHE_TYPES.get(deployment["kv_dtype"], deployment["kv_dtype"])]
        words += ["--is-embedding"] * (sizing["task"] == "embedding")
        return [*words, "--enable-metrics", *_parallelism(rank), *deployment["args"]]

    def parser_command(self, rank: Rank) -> list[str]:
        return containers.parse_only("sglang.launch_server", self.command(rank)[3:])

    def process(self, rank: Rank) -> Process:
        process, sizing = super().process(rank), rank.sizing
        # The share covers weights and cache. Where tokens cap the cache, it may be generous.
        size = total_bytes(sizing) - sizing["overhead_bytes"] // (2 if sizing["cache_tokens"] else 1)
        process["share_of_free"] = ShareOfFree(flag="--mem-fraction-static", size=size)
        # Spelt so. Nodes with other tenants differ by more than the 10% at which it gives up.
        process["environment"] |= {"SGLANG_HOST_IP": rank.address, "SGLANG_ENABLE_TP_MEMORY_INBALANCE_CHECK": "0"}
        return process
