"""Reads a model's shape from the settings in its GGUF header."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from . import families
from .shape import Layer, Shape, UnknownError, active_share, layer_count, number, state_bytes

Settings = Mapping[str, Any]


def _window(family: str, settings: Settings, place: int) -> int:
    if family not in families.GGUF_WINDOW_PATTERNS:
        return 0
    pattern = settings.get("attention.sliding_window_pattern")
    is_windowed = (
        pattern if isinstance(pattern, bool) else (place + 1) % (pattern or families.GGUF_WINDOW_PATTERNS[family])
    )
    return number(settings, "attention.sliding_window", default=8192 * (family == "llama4")) if is_windowed else 0


def _state(settings: Settings) -> int:
    inner, state = (number(settings, f"ssm.{name}", default=0) for name in ("inner_size", "state_size"))
    groups, kernel = (number(settings, f"ssm.{name}", default=1) for name in ("group_count", "conv_kernel"))
    return state_bytes(inner, state, groups, kernel)


def _layer(family: str, common: Settings, place: int) -> Layer:
    settings = {
        key: v[place] if isinstance(v, list) and len(v) >= common["block_count"] else v for key, v in common.items()
    }
    heads = number(settings, "attention.head_count", default=0)
    kv_heads = settings.get("attention.head_count_kv", heads)
    is_delta = family.startswith(("qwen3next", "qwen35")) and not isinstance(
        common.get("attention.head_count_kv"), list
    )
    if not kv_heads or (place + 1) % number(settings, "full_attention_interval", default=4 if is_delta else 1):
        # In Nemotron-H, a layer with a feed-forward part has nothing else.
        is_stateless = family.startswith("nemotron_h") and settings.get("feed_forward_length")
        return Layer(state_bytes=0 if is_stateless else _state(settings))
    if "attention.key_length_mla" in settings:
        latent = number(settings, "attention.kv_lora_rank") + number(settings, "rope.dimension_count")
        return Layer(kv_heads=1, head_values=latent)
    window, usual = _window(family, settings, place), number(settings, "embedding_length") // heads
    names = [[f"attention.{part}_length{end}" for end in ("_swa", "")[not window :]] for part in ("key", "value")]
    values = sum(number(settings, *part, default=usual) for part in names)
    return Layer(
        kv_heads=kv_heads, head_values=values, window=window, state_bytes=_state(settings) * (family == "falcon-h1")
    )


def _layers(family: str, settings: Settings) -> tuple[Layer, ...]:
    if family not in families.GGUF_PLAIN | families.GGUF_ENCODERS | families.GGUF_WINDOW_PATTERNS.keys():
        raise UnknownError("sparkrig does not know how it keeps its cache")
    count = layer_count(settings, "block_count")
    without_cache = ("attention.shared_kv_layers", "nextn_predict_layers")
    own = 0 if family in families.GGUF_ENCODERS else count - number(settings, *without_cache, default=0)
    return tuple(_layer(family, settings, place) if place < own else Layer() for place in range(count))


def read(settings: Settings, weights_bytes: int) -> Shape:
    family = settings["architecture"]
    shape = Shape(architecture=family or "unnamed", weights_bytes=weights_bytes, is_gguf=True)
    try:
        single = {key: max(value, default=0) if isinstance(value, list) else value for key, value in settings.items()}
        heads, longest = (number(single, name, default=0) for name in ("attention.head_count", "context_length"))
        shape = replace(shape, heads=heads, max_context=longest)
        layers = _layers(family, settings)
        share = active_share(
            layers=len(layers),
            hidden=number(single, "embedding_length"),
            vocabulary=number(single, "vocab_size", default=0),
            experts=number(single, "expert_count", default=0),
            used=number(single, "expert_used_count", default=0),
            expert_width=number(single, "expert_feed_forward_length", "feed_forward_length", default=0),
        )
        return replace(shape, layers=layers, active_share=share)
    except UnknownError as error:
        return replace(shape, unknown=str(error))
    except (TypeError, ZeroDivisionError) as error:
        return replace(shape, unknown=f"its GGUF header is not in the usual form ({error})")
