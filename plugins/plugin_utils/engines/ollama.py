"""Ollama: one server for each deployment, all over one store."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ...module_utils.node_facts import NodeFacts
from ...module_utils.serving import ollama_sources
from ...module_utils.serving.ollama import DEFAULT_CONTEXT
from ...module_utils.serving.spec import Process
from ..models import fit
from ..values import BadValueError
from .base import Deployment, Engine
from .from_store import bare_process


def _library_name(model: str) -> str:
    return model.lower().removeprefix("registry.ollama.ai/").removeprefix("library/").removesuffix(":latest")


class Ollama(Engine):
    title = "Ollama"
    usual_port = 11434
    overhead_bytes = fit.GGUF_OVERHEAD
    alternatives: ClassVar[Mapping[str, str]] = {
        "image": "Ollama runs from a release; choose it with ollama_version.",
        "kv_dtype": "Set OLLAMA_KV_CACHE_TYPE under env.",
        "memory_gib": "Ollama has no memory limit; lower context or concurrency.",
        "args": "`ollama serve` takes no flags; use env.",
    }
    owned_variables: ClassVar[Mapping[str, str]] = {
        "OLLAMA_HOST": "Use the keys port and expose.",
        "OLLAMA_CONTEXT_LENGTH": "Use the key context.",
        "OLLAMA_NUM_PARALLEL": "Use the key concurrency.",
        "OLLAMA_MODELS": "Use the variable ollama_store.",
    }

    def source(self, deployment: Deployment) -> str:
        return ollama_sources.source_of(deployment["model"])

    def needs_store(self, deployment: Deployment, facts: NodeFacts) -> bool:
        return not deployment["model"].startswith("/") or deployment["model"] in facts["missing_models"]

    def objections(self, declared: Mapping[str, Any]) -> dict[str, BadValueError]:
        found = super().objections(declared)
        if not ollama_sources.source_of(model := declared.get("model", "/")):
            found["model"] = BadValueError(
                repr(model), "name:tag, owner/name on Hugging Face, or an absolute path on a node"
            )
        elif "revision" in declared and not ollama_sources.on_hub(model):
            cure = "Name a tag in the model, as in gpt-oss:20b."
            found["revision"] = BadValueError("Ollama cannot honour this key", "it only for a Hugging Face model", cure)
        return found

    def clashes(self, deployments: Sequence[Deployment]) -> dict[str, BadValueError]:
        """Names share one store, which ignores case."""
        return {
            one["name"]: BadValueError(f"Ollama would confuse it with {other['name']} or its model", "another name")
            for one in deployments
            for other in deployments
            if one is not other and one["name"].lower() in (other["name"].lower(), _library_name(other["model"]))
        }

    def process(self, deployment: Deployment, home: str, store: str) -> Process:
        environment = {
            "OLLAMA_HOST": f"{'0.0.0.0' if deployment['expose'] else '127.0.0.1'}:{deployment['port']}",
            "OLLAMA_MODELS": store,
            # With a Spark's memory, Ollama's own default is 262,144 tokens for each parallel request.
            "OLLAMA_CONTEXT_LENGTH": str(deployment["context"] or DEFAULT_CONTEXT),
            "OLLAMA_NUM_PARALLEL": str(deployment["concurrency"]),
            "OLLAMA_MAX_LOADED_MODELS": "1",
            "OLLAMA_KEEP_ALIVE": "-1",
            "OLLAMA_NO_CLOUD": "1",
            # A starting server would delete its neighbours' unfinished downloads.
            "OLLAMA_NOPRUNE": "1",
        }
        return {**bare_process("", [f"{home}/bin/ollama", "serve"]), "environment": environment}
