"""Models in Ollama's form: a manifest that names blobs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import files
from . import gguf, sources
from .listing import Description

_WEIGHTS = ("application/vnd.ollama.image.model", "application/vnd.ollama.image.projector")


@dataclass(frozen=True)
class Manifest:
    name: str
    path: Path
    # Sizes by digest.
    weights: dict[str, int]
    blobs: dict[str, int]


def weights_of(manifest: Any) -> dict[str, int]:
    layers = (layer for kind in _WEIGHTS for layer in manifest["layers"] if layer["mediaType"] == kind)
    return {layer["digest"]: int(layer["size"]) for layer in layers}


def blob_path(folder: Path, digest: str) -> Path:
    return folder / "blobs" / Path(digest.replace(":", "-")).name


def read_all(folder: Path) -> list[Manifest]:
    found = []
    for path in sorted((folder / "manifests").glob("*/*/*/*")):
        try:
            content = json.loads(files.read_text(path))
            blobs = {layer["digest"]: int(layer["size"]) for layer in (*content["layers"], content["config"])}
            name = "/".join(path.parts[-4:-1]).removeprefix(f"{sources.LIBRARY}/").removeprefix("library/")
            found.append(Manifest(f"{name}:{path.name}", path, weights_of(content), blobs))
        except (ValueError, LookupError, TypeError):
            continue
    return found


def describe_stored(folder: Path, prefix: str) -> Description | None:
    """The newest of the models whose names start so."""
    named = [one for one in read_all(folder) if one.name.startswith(prefix) and one.weights]
    for manifest in sorted(named, key=lambda one: -one.path.stat().st_mtime):
        try:
            with blob_path(folder, next(iter(manifest.weights))).open("rb") as stream:
                settings = gguf.read_settings(stream)
        except (OSError, ValueError):
            continue
        return Description(weights_bytes=sum(manifest.weights.values()), config={}, gguf=settings)
    return None
