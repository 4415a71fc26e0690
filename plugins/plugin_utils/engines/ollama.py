"""Ollama: one server for each deployment, all over one store."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.serving.ollama import DEFAULT_CONTEXT
from ..values import BadValueError
from .base import ENGINE_KEYS, Deployment, Launch

_PART = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
_REFERENCE = re.compile(rf"(?:(?:{_PART}(?::\d+)?/)?{_PART}/)?{_PART}(?::{_PART})?")
OWNED_VARIABLES = {
    "OLLAMA_HOST": "the keys port and expose",
    "OLLAMA_CONTEXT_LENGTH": "the key context",
    "OLLAMA_NUM_PARALLEL": "the key concurrency",
    "OLLAMA_MODELS": "the variable ollama_store",
}
ALTERNATIVES = {
    "revision": "Name a tag in the model, as in gpt-oss:20b.",
    "image": "Ollama runs from a release; choose it with ollama_version.",
    "kv_dtype": "Set OLLAMA_KV_CACHE_TYPE under env.",
    "memory_gib": "Ollama has no memory limit; lower context or concurrency.",
    "args": "`ollama serve` takes no flags; use env.",
}


def _model_objection(model: str) -> BadValueError | None:
    if model.startswith("/"):
        return None
    if not _REFERENCE.fullmatch(model):
        return BadValueError(repr(model), "name:tag, hf.co/owner/name, or an absolute path on the nodes")
    if model.count("/") == 1 and ":" not in model:
        cure = (
            f"For a GGUF repository write hf.co/{model}. For safetensors, download it to each node and give the "
            f"folder's path. For a model in Ollama's library write {model}:latest."
        )
        return BadValueError(f"{model!r} reads as a Hugging Face id", "a model that Ollama can pull or import", cure)
    return None


def _library_name(model: str) -> str:
    return model.lower().removeprefix("registry.ollama.ai/").removeprefix("library/").removesuffix(":latest")


class Ollama:
    usual_port = 11434

    def objections(self, declared: Mapping[str, Any]) -> dict[str, BadValueError]:
        found = {
            key: BadValueError("Ollama cannot honour this key", "no such key", ALTERNATIVES.get(key, "Remove it."))
            for key in ENGINE_KEYS
            if key in declared
        }
        if declared.get("layout") == "split":
            found["layout"] = BadValueError("Ollama cannot split a model across nodes", "replicas")
        if objection := _model_objection(declared.get("model", "/")):
            found["model"] = objection
        for name in OWNED_VARIABLES.keys() & declared.get("env", ()):
            found[f"env.{name}"] = BadValueError("the plan sets this", "no such entry", f"Use {OWNED_VARIABLES[name]}.")
        return found

    def clashes(self, deployments: Sequence[Deployment]) -> dict[str, BadValueError]:
        """Names share one store, which ignores case."""
        return {
            one["name"]: BadValueError(f"Ollama would confuse it with {other['name']} or its model", "another name")
            for one in deployments
            for other in deployments
            if one is not other and one["name"].lower() in (other["name"].lower(), _library_name(other["model"]))
        }

    def launch(self, deployment: Deployment, settings: Mapping[str, Any]) -> Launch:
        environment = {
            "OLLAMA_HOST": f"{'0.0.0.0' if deployment['expose'] else '127.0.0.1'}:{deployment['port']}",
            "OLLAMA_MODELS": settings["store"],
            # With a Spark's memory, Ollama's own default is 262,144 tokens for each parallel request.
            "OLLAMA_CONTEXT_LENGTH": str(deployment["context"] or DEFAULT_CONTEXT),
            "OLLAMA_NUM_PARALLEL": str(deployment["concurrency"]),
            "OLLAMA_MAX_LOADED_MODELS": "1",
            "OLLAMA_KEEP_ALIVE": "-1",
            "OLLAMA_NO_CLOUD": "1",
            # A starting server would delete its neighbours' unfinished downloads.
            "OLLAMA_NOPRUNE": "1",
        }
        return Launch(command=[f"{settings['home']}/bin/ollama", "serve"], environment=environment)
