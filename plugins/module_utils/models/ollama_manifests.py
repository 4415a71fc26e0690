"""Models in Ollama's form, in a folder or a registry: a manifest that names blobs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.error import HTTPError

from .. import files
from ..findings import FindingError, finding
from . import gguf, sources, web
from .listing import Description

_WEIGHTS = ("application/vnd.ollama.image.model", "application/vnd.ollama.image.projector")


@dataclass(frozen=True)
class Manifest:
    name: str
    path: Path
    # Sizes by digest.
    weights: dict[str, int]
    blobs: dict[str, int]


def _weights(manifest: Any) -> dict[str, int]:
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
            found.append(Manifest(f"{name}:{path.name}", path, _weights(content), blobs))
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


def describe_remote(source: str) -> Description:
    host, _, rest = source.partition("/")
    name, _, tag = rest.partition(":")
    base = f"https://{host}/v2/{name}"
    try:
        with web.get(
            f"{base}/manifests/{tag}", {"Accept": "application/vnd.docker.distribution.manifest.v2+json"}
        ) as r:
            weights = _weights(json.load(r))
        with web.get(f"{base}/blobs/{next(iter(weights), '')}", {}) as stream:
            return Description(weights_bytes=sum(weights.values()), config={}, gguf=gguf.read_settings(stream))
    except HTTPError as error:
        kind = "model_not_found" if error.code == 404 else "hub_unreachable"
        raise FindingError(finding(kind, "", f"{source}: HTTP {error.code}", "a model that Ollama can pull")) from None
    except (ValueError, LookupError, TypeError) as error:
        raise FindingError(finding("model_unreadable", "", f"{source}: {error}", "a GGUF model")) from None
