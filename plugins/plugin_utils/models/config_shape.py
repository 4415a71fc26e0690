"""Reads a model's shape from its config.json."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from . import families
from .shape import Layer, Shape, UnknownError, active_share, layer_count, number, state_bytes

Config = Mapping[str, Any]
FULL, WINDOW, RECURRENT, NONE = "full", "window", "recurrent", "none"
_NESTS = ("thinker_config", "text_config", "llm_config", "language_config")
_KIND_BY_NAME = {
    **dict.fromkeys(("full_attention", "attention", "*", "indexed_attention", "deepseek_sparse_attention"), FULL),
    **dict.fromkeys(("sliding_attention", "chunked_attention"), WINDOW),
    **dict.fromkeys(("linear_attention", "mamba", "M"), RECURRENT),
    **dict.fromkeys(("mlp", "moe", "conv", "-", "E"), NONE),
}
_USUAL_NAMES = {
    **dict.fromkeys(("n_embd", "n_embed", "dim"), "hidden_size"),
    **dict.fromkeys(("n_head", "n_heads"), "num_attention_heads"),
    **dict.fromkeys(("n_layer", "n_layers", "num_layers"), "num_hidden_layers"),
    **dict.fromkeys(("num_kv_heads", "n_kv_heads"), "num_key_value_heads"),
}
_EXPERTS_USED = (
    "num_experts_per_tok",
    "num_experts_per_token",
    "experts_per_token",
    "top_k_experts",
    "moe_topk",
    "moe_k",
)


def _language_model(config: Config) -> tuple[str, Config]:
    """A multimodal config has it inside. Only the language model keeps a cache."""
    family = config.get("model_type")
    while nest := next((name for name in _NESTS if isinstance(config.get(name), dict)), None):
        config = config[nest]
        family = config.get("model_type") or family
    family = str(family or "").removesuffix("_model").removesuffix("_text")
    named = {_USUAL_NAMES.get(name, name): value for name, value in config.items()}
    return family, families.DEFAULTS.get(family, {}) | named


def _window(config: Config) -> int:
    """Qwen's configs name a window that they do not use."""
    is_used = config.get("use_sliding_window", "max_window_layers" not in config)
    return number(config, "attention_chunk_size", "sliding_window", default=0) if is_used else 0


def _attending(family: str, config: Config, count: int) -> list[int] | None:
    """The attention layers of a hybrid whose other layers are recurrent; each family says it in its own way."""
    if "mamba" in family:
        return []
    if family == "bamba":
        return list(config.get("attn_layer_indices") or [])
    if family == "jamba":
        return list(range(config.get("attn_layer_offset", 4), count, number(config, "attn_layer_period", default=8)))
    if "linear_attn_config" in config:
        return [place - 1 for place in config["linear_attn_config"]["full_attn_layers"]]
    if interval := number(config, "full_attention_interval", default=0):
        return list(range(interval - 1, count, interval))
    return None


def _kinds(family: str, config: Config) -> list[str]:
    if named := config.get("layer_types") or config.get("layers_block_type") or config.get("hybrid_override_pattern"):
        if strange := {str(name) for name in named} - _KIND_BY_NAME.keys():
            raise UnknownError(f"it has layers of the kind {', '.join(sorted(strange))}")
        return [_KIND_BY_NAME[name] for name in named]
    places = range(layer_count(config, "num_hidden_layers"))
    if (attending := _attending(family, config, len(places))) is not None:
        return [FULL if place in attending else RECURRENT for place in places]
    if config.get("full_attn_idxs"):
        return [FULL if place in config["full_attn_idxs"] else NONE for place in places]
    if pattern := config.get("_sliding_window_pattern") or config.get("sliding_window_pattern"):
        period = len(pattern) if isinstance(pattern, str) else pattern
        return [WINDOW if (place + 1) % period else FULL for place in places]
    return [WINDOW if place >= (config.get("max_window_layers") or 0) else FULL for place in places]


def _kv_heads(config: Config) -> int:
    is_single = config.get("multi_query") and not config.get("new_decoder_architecture")
    return 1 if is_single else number(config, "num_key_value_heads", "num_attention_heads")


def _attention(config: Config, kind: str) -> Layer:
    if rank := number(config, "kv_lora_rank", default=0):
        # The indexer's keys are in 8 bits, with a scale of 4 bytes for every 128.
        index = number(config, "index_head_dim", default=0) * 33 // 32
        return Layer(kv_heads=1, head_values=rank + number(config, "qk_rope_head_dim"), index_bytes=index)
    size = number(config, "head_dim", "attention_head_dim", default=0) or number(config, "hidden_size") // number(
        config, "num_attention_heads"
    )
    heads = _kv_heads(config)
    if kind == FULL and "global_head_dim" in config:
        size = number(config, "global_head_dim", default=size)
        heads = number(config, "num_global_key_value_heads", default=heads) if config.get("attention_k_eq_v") else heads
    return Layer(kv_heads=heads, head_values=2 * size, window=_window(config) if kind == WINDOW else 0)


def _state(config: Config) -> int:
    if linear := config.get("linear_attn_config"):
        heads, size = number(linear, "num_heads"), number(linear, "head_dim")
        return state_bytes(heads * size, size, heads, number(linear, "short_conv_kernel_size", default=4))
    if "linear_num_value_heads" in config:
        inner = number(config, "linear_num_value_heads") * number(config, "linear_value_head_dim")
        names = ("linear_key_head_dim", "linear_num_key_heads", "linear_conv_kernel_dim")
        return state_bytes(inner, *(number(config, name) for name in names))
    by_heads = number(config, "mamba_num_heads", default=0) * number(config, "mamba_head_dim", default=0)
    expanded = number(config, "mamba_expand", "expand", default=2) * number(config, "hidden_size")
    return state_bytes(
        number(config, "mamba_d_ssm", default=by_heads or expanded),
        number(config, "mamba_d_state", "ssm_state_size", "state_size"),
        number(config, "mamba_n_groups", "n_groups", default=1),
        number(config, "mamba_d_conv", "conv_kernel", default=4),
    )


def _layers(family: str, config: Config) -> tuple[Layer, ...]:
    if family in families.ENCODERS:
        return (Layer(),) * layer_count(config, "num_hidden_layers")
    if family not in families.PLAIN and family not in families.DEFAULTS:
        raise UnknownError("sparkrig does not know how it keeps its cache")
    kinds = _kinds(family, config)
    own = len(kinds) - number(config, "num_kv_shared_layers", default=0)
    overrides = {int(place): changes for place, changes in (config.get("per_layer_config") or {}).items()}
    common = {name: value for name, value in config.items() if not (overrides and name == "global_head_dim")}

    def layer(place: int, kind: str) -> Layer:
        if kind == NONE or place >= own or place in (config.get("cross_attention_layers") or ()):
            return Layer()
        if kind == RECURRENT:
            return Layer(state_bytes=_state(config))
        attention = _attention(common | overrides.get(place, {}), kind)
        # Each of its layers has both, side by side.
        return replace(attention, state_bytes=_state(config)) if family == "falcon_h1" else attention

    return tuple(layer(place, kind) for place, kind in enumerate(kinds))


def _max_context(config: Config) -> int:
    given = (config.get(name) for name in ("max_position_embeddings", "n_positions", "model_max_length"))
    # Some write a huge number for no limit.
    longest = next((int(value) for value in given if isinstance(value, int | float) and 0 < value < 2**31), 0)
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if "yarn" in (rope.get("rope_type"), rope.get("type")):
        return max(longest, int(rope.get("original_max_position_embeddings", longest) * rope.get("factor", 1)))
    return longest


def _largest(config: Config, *names: str) -> int:
    """Some families give one value for each layer."""
    return number({name: max(v) if isinstance(v := config.get(name), list) else v for name in names}, *names, default=0)


def read(config: Config, weights_bytes: int) -> Shape:
    family, text = _language_model(config)
    shape = Shape(architecture=family or "unnamed", weights_bytes=weights_bytes)
    try:
        # These two hold for an unknown architecture too.
        heads = number(text, "num_attention_heads", "num_heads", default=1)
        shape = replace(shape, heads=heads, max_context=_max_context(text))
        layers = _layers(family, text)
        share = active_share(
            layers=len(layers),
            hidden=number(text, "hidden_size"),
            vocabulary=number(text, "vocab_size", default=0),
            experts=number(text, "num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts", default=0),
            used=_largest(text, *_EXPERTS_USED),
            expert_width=_largest(text, "moe_intermediate_size", "intermediate_size"),
        )
        return replace(shape, layers=layers, active_share=share)
    except UnknownError as error:
        return replace(shape, unknown=str(error))
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
        return replace(shape, unknown=f"its config.json is not in the usual form ({error})")
