"""A model as a list of files with their hashes, and what must be known of it to work out its memory."""

import json
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import IO, Any, TypedDict

from ..findings import FindingError, finding
from . import formats, gguf, sources
from .formats import FormatError

Opener = Callable[[str], AbstractContextManager[IO[bytes]]]


class File(TypedDict):
    path: str
    size: int
    # SHA-256, or for the Hub's small files git's SHA-1. Empty until a file of the owner's has been read.
    digest: str


class Description(TypedDict):
    weights_bytes: int
    # One of the two is empty.
    config: dict[str, Any]
    gguf: dict[str, Any]


class Listing(TypedDict):
    source: str
    revision: str
    files: list[File]
    description: Description
    # What keeps it from being served, such as a shard that its index names and that is not there.
    defects: list[str]


def _read_json(open_file: Opener, path: str) -> dict[str, Any]:
    with open_file(path) as stream:
        try:
            # Configs may say Infinity, which Ansible's JSON cannot carry.
            content = json.load(stream, parse_constant=lambda _: None)
        except (ValueError, RecursionError) as error:
            raise FormatError(f"{path} is not JSON: {error}") from None
    if not isinstance(content, dict):
        raise FormatError(f"{path} holds no JSON object")
    return content


def _from_index(open_file: Opener, path: str) -> tuple[list[str], int]:
    index = _read_json(open_file, path)
    try:
        shards = sorted(set(map(str, index.get("weight_map", {}).values())))
        return shards, max(0, int((index.get("metadata") or {}).get("total_size") or 0))
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise FormatError(f"{path} is no index of shards") from None


def _build(
    source: str, revision: str, offered: Mapping[str, File], open_file: Opener, damage: Mapping[str, str]
) -> Listing:
    description = Description(weights_bytes=0, config={}, gguf={})
    quantisation = source.partition(":")[2] if sources.kind_of(source) == "hub" else ""
    index = "" if quantisation else formats.index_of(offered)
    named, total = _from_index(open_file, index) if index else ([], 0)
    unindexed = [] if quantisation else formats.tensor_files(offered, usual_names_only=bool(index))
    # Some conversions keep the index of the model that they were made from.
    weights = named if any(path in offered for path in named) or not unindexed else unindexed
    if weights or total:
        config = next((path for path in ("config.json", "params.json") if path in offered), "")
        if not config:
            raise FormatError("it has no config.json")
        description["config"] = {k: v for k, v in _read_json(open_file, config).items() if k != "quantization_config"}
        if config == "params.json":
            # Mistral's own form names no family.
            description["config"].setdefault("model_type", "mistral")
        rest = formats.companions({path: file["size"] for path, file in offered.items()}, weights)
    else:
        # A file that is named alone may have any name, as Ollama's blobs do.
        is_alone = len(offered) == 1 and source.endswith("/" + next(iter(offered)))
        weights, rest = list(offered) if is_alone else formats.gguf_files(offered, quantisation), []
        if not weights:
            raise FormatError("it has no weights: no safetensors, index of them, pytorch_model.bin or GGUF")
        with open_file(weights[0]) as stream:
            description["gguf"] = gguf.read_settings(stream)
    present = [offered[path] for path in weights if path in offered]
    defects = [f"{path} is missing" for path in weights if path not in offered] if weights else ["it has no shards"]
    if not defects and (absent := formats.absent_shards(weights)):
        defects = [f"{absent} of its shards are missing"]
    if defects and not total:
        raise FormatError(f"the size of its weights is not known: {defects[0]}")
    defects += [f"{path} {damage[path]}" for path in (*weights, *rest) if path in damage]
    description["weights_bytes"] = max(total if defects else 0, sum(file["size"] for file in present))
    files = sorted(present + [offered[path] for path in rest], key=lambda file: file["path"])
    return Listing(source=source, revision=revision, files=files, description=description, defects=defects)


def build(source: str, revision: str, offered: list[File], open_file: Opener, damage: Mapping[str, str]) -> Listing:
    """`damage` says what is wrong with files that are there."""
    by_path = {file["path"]: file for file in offered if not formats.is_hidden(file["path"])}
    try:
        return _build(source, revision, by_path, open_file, damage)
    except FormatError as error:
        raise FindingError(finding("model_unreadable", "", f"{source}: {error}", "one whole model")) from None
