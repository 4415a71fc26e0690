"""What decides a model's memory, whichever format it came in."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


class UnknownError(Exception):
    """Its message says what is not understood."""


@dataclass(frozen=True)
class Layer:
    # Latent attention has one head, which is why every rank holds all of its cache.
    kv_heads: int = 0
    # Of a key and a value together, for one head.
    head_values: int = 0
    # The tokens that it looks back on; 0 for all.
    window: int = 0
    # For each token, whatever the cache's type: the keys of a sparse attention's indexer.
    index_bytes: int = 0
    # For each request, whatever its length: a recurrent layer's state.
    state_bytes: int = 0

    def token_bytes(self, value_bytes: int, ranks: int = 1) -> int:
        """With more ranks than heads, each rank still holds one."""
        return -(-self.kv_heads // ranks) * self.head_values * value_bytes + self.index_bytes


@dataclass(frozen=True, kw_only=True)
class Shape:
    architecture: str
    weights_bytes: int
    is_gguf: bool = False
    # Empty if the architecture is unknown, and then `unknown` says why.
    layers: tuple[Layer, ...] = ()
    unknown: str = ""
    heads: int = 0
    max_context: int = 0
    # The share of the weights that is read for each token.
    active_share: float = 1

    def kv_bytes_per_token(self, value_bytes: int) -> int:
        """What a further token costs in a long request. If all layers have a window, what it costs within that."""
        full = sum(layer.token_bytes(value_bytes) for layer in self.layers if not layer.window)
        return full or sum(layer.token_bytes(value_bytes) for layer in self.layers)

    def divides_among(self, ranks: int) -> bool:
        kv_heads = {layer.kv_heads for layer in self.layers if layer.kv_heads}
        return self.heads % ranks == 0 and all(count % ranks == 0 or ranks % count == 0 for count in kv_heads)


def number(settings: Mapping[str, Any], *names: str, default: int | None = None) -> int:
    """The first of these that is set."""
    for name in names:
        value = settings.get(name)
        if isinstance(value, int) and not isinstance(value, bool) and 0 < value < 2**31:
            return value
        if value not in (None, 0, "auto", -1):
            raise UnknownError(f"its {name} is {str(value)[:40]!r}")
    if default is None:
        raise UnknownError(f"it does not give {names[0]}")
    return default


def layer_count(settings: Mapping[str, Any], *names: str) -> int:
    if (count := number(settings, *names)) > 4096:
        raise UnknownError(f"it claims {count} layers")
    return count


def state_bytes(inner: int, state: int, groups: int, kernel: int) -> int:
    """Of a Mamba or gated-delta layer: its state in 32 bits, and its convolution's inputs in 16."""
    return 4 * inner * state + 2 * (inner + 2 * groups * state) * (kernel - 1)


def active_share(*, layers: int, hidden: int, vocabulary: int, experts: int, used: int, expert_width: int) -> float:
    """An estimate by parameter counts."""
    if not (experts > 1 and used and expert_width):
        return 1
    always, one_expert = 4 * layers * hidden**2 + vocabulary * hidden, 3 * layers * hidden * expert_width
    return min(1, (always + used * one_expert) / (always + experts * one_expert))
