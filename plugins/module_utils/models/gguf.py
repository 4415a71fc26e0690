"""Reads the settings at the start of a GGUF file, from any stream."""

import struct
from typing import IO, Any

from .formats import FormatError

_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_LONGEST = 2**26
# One value for each layer is kept; a vocabulary is not.
_LONGEST_KEPT = 1024


def _take(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(count) if count <= _LONGEST else b""
    if len(data) != count:
        raise FormatError("its GGUF header is cut short or damaged")
    return data


def _number(stream: IO[bytes], code: str) -> Any:
    return struct.unpack("<" + code, _take(stream, struct.calcsize(code)))[0]


def _value(stream: IO[bytes], kind: int, nested: bool = False) -> Any:
    if kind in _NUMBERS:
        return _number(stream, _NUMBERS[kind])
    if kind == _STRING:
        return _take(stream, _number(stream, "Q")).decode(errors="replace")
    if kind != _ARRAY or nested:
        raise FormatError(f"its GGUF header has a value of unknown type {kind}")
    inner, count = _number(stream, "I"), _number(stream, "Q")
    items = (_value(stream, inner, nested=True) for _ in range(count))
    return [item for item in items if count <= _LONGEST_KEPT]


def read_settings(stream: IO[bytes]) -> dict[str, Any]:
    """Its architecture under that key, and the architecture's whole-number settings without their prefix."""
    if stream.read(4) != b"GGUF" or _number(stream, "I") not in (2, 3):
        raise FormatError("it is not a GGUF file of version 2 or 3")
    _number(stream, "Q")
    values: dict[str, Any] = {}
    for _ in range(_number(stream, "Q")):
        key = _value(stream, _STRING)
        # The tokenizer takes megabytes, and writers put it after the architecture's settings.
        if key.startswith("tokenizer.") and f"{values.get('general.architecture')}.block_count" in values:
            break
        values[key] = _value(stream, _number(stream, "I"))
    architecture = str(values.get("general.architecture", ""))
    own = {key.partition(".")[2]: value for key, value in values.items() if key.startswith(f"{architecture}.")}
    whole = {k: v for k, v in own.items() if all(isinstance(n, int) for n in (v if isinstance(v, list) else [v]))}
    return {**whole, "architecture": architecture}
