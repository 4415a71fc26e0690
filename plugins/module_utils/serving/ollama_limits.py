"""What Ollama will make of a model, worked out from its GGUF header or its config.json before it is imported.

The rules are those of Ollama 0.24.0, in convert/ and server/images.go. Where they cannot tell, nothing is refused.
"""

from collections.abc import Mapping
from typing import Any

from ..findings import Finding, finding
from ..models.listing import Description

_EMBEDDERS = ("BertModel", "NomicBertModel", "NomicBertMoEModel")
# The architectures of safetensors that each known release converts.
_CONVERTIBLE = {
    "0.24.0": (
        *_EMBEDDERS,
        "CohereForCausalLM",
        "DeepseekOCRForCausalLM",
        "DeepseekV3ForCausalLM",
        "Gemma2ForCausalLM",
        "Gemma3ForCausalLM",
        "Gemma3ForConditionalGeneration",
        "Gemma3nForConditionalGeneration",
        "Gemma4ForCausalLM",
        "Gemma4ForConditionalGeneration",
        "GemmaForCausalLM",
        "Glm4MoeLiteForCausalLM",
        "GlmOcrForConditionalGeneration",
        "GptOssForCausalLM",
        "LagunaForCausalLM",
        "Lfm2ForCausalLM",
        "Lfm2MoeForCausalLM",
        "Lfm2VlForConditionalGeneration",
        "Llama4ForConditionalGeneration",
        "LlamaForCausalLM",
        "Ministral3ForCausalLM",
        "Mistral3ForConditionalGeneration",
        "MixtralForCausalLM",
        "MllamaForConditionalGeneration",
        "NemotronHForCausalLM",
        "NemotronH_Nano_Omni_Reasoning_V3",
        "NemotronH_Nano_VL_V2",
        "Olmo3ForCausalLM",
        "Phi3ForCausalLM",
        "Qwen2ForCausalLM",
        "Qwen2_5_VLForConditionalGeneration",
        "Qwen3NextForCausalLM",
        "Qwen3VLForConditionalGeneration",
        "Qwen3VLMoeForConditionalGeneration",
        "Qwen3_5ForConditionalGeneration",
        "Qwen3_5MoeForConditionalGeneration",
    )
}


def _architecture(config: Mapping[str, Any]) -> str:
    named = config.get("architectures")
    return str(named[0]) if isinstance(named, list) and named else ""


def longest_context(model: Description) -> int:
    """Return the longest context that Ollama can allow the model, or 0 if that is not known."""
    config = model["config"]
    if model["gguf"]:
        limits = [model["gguf"].get("context_length")]
    elif _architecture(config) == "Gemma3ForConditionalGeneration":
        limits = [config.get("max_position_embeddings") or 131072]
    elif _architecture(config) == "CohereForCausalLM" and config.get("model_max_length"):
        limits = [config["model_max_length"]]
    else:
        sections = [config, *(config.get(key) for key in ("text_config", "language_config", "llm_config"))]
        limits = [section.get("max_position_embeddings") for section in sections if isinstance(section, dict)]
    return max((limit for limit in limits if isinstance(limit, int)), default=0)


def task_of(model: Description) -> str:
    """Return the one task that Ollama will offer the model for, or nothing if that is not known."""
    if model["gguf"]:
        return "embedding" if "pooling_type" in model["gguf"] else "chat"
    architecture = _architecture(model["config"])
    if architecture in _EMBEDDERS:
        return "embedding"
    return "chat" if architecture.endswith(("ForCausalLM", "ForConditionalGeneration")) else ""


def objections(node: str, deployment: Mapping[str, Any], model: Description, version: str) -> list[Finding]:
    """Return the reasons why this release of Ollama cannot serve the model as the deployment asks."""
    name, context, task = deployment["name"], deployment["context"] or 0, deployment["task"]
    found = []

    def refuse(measured: str, expected: str, cure: str) -> None:
        found.append(finding("model_unsuitable", node, f"{name}: {measured}", expected, cure=cure))

    longest, offered, architecture = longest_context(model), task_of(model), _architecture(model["config"])
    if context > longest > 0:
        cure = f"Set context to {longest} or less, or leave it out."
        refuse(f"context {context}", f"at most the model's {longest}", cure)
    if task and offered and task != offered:
        refuse(f"the model does {offered}", task, "Leave task out, or choose another model.")
    if architecture and version in _CONVERTIBLE and architecture not in _CONVERTIBLE[version]:
        cure = "Name a GGUF of the model or one of Ollama's library, or choose a later ollama_version."
        refuse(f"safetensors of the architecture {architecture}", f"one that Ollama {version} converts", cure)
    return found
