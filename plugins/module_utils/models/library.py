"""Weights in Ollama's library, or in another registry of its kind."""

import hashlib
import json
import os
import re
from urllib.error import HTTPError

from ..findings import FindingError, finding
from . import gguf, ollama_manifests, store, web
from .listing import Description, File, Listing
from .store import Item

_MANIFEST = {"Accept": "application/vnd.docker.distribution.manifest.v2+json"}
TRIES_WITHOUT_PROGRESS = 3


def _url(source: str, kind: str, name: str = "") -> str:
    host, _, rest = source.partition("/")
    repository, _, tag = rest.partition(":")
    return f"https://{host}/v2/{repository}/{kind}/{name or tag}"


def _file(digest: str, size: int) -> File:
    if not re.fullmatch("sha256:[0-9a-f]{64}", digest):
        raise ValueError(f"its manifest has the digest {digest!r}")
    return File(path=digest.replace(":", "-"), size=size, digest=digest.partition(":")[2])


def listing(source: str) -> Listing:
    """Only the weights. Ollama pulls the small rest itself."""
    try:
        with web.get(_url(source, "manifests"), _MANIFEST) as response:
            weights = ollama_manifests.weights_of(json.load(response))
        files = [_file(digest, size) for digest, size in weights.items()]
        if not files:
            raise ValueError("its manifest names no GGUF weights")
        with web.get(_url(source, "blobs", next(iter(weights))), {}) as stream:
            description = Description(weights_bytes=sum(weights.values()), config={}, gguf=gguf.read_settings(stream))
    except HTTPError as error:
        kind = "model_not_found" if error.code == 404 else "hub_unreachable"
        raise FindingError(finding(kind, "", f"{source}: HTTP {error.code}", "a model that Ollama can pull")) from None
    except (ValueError, LookupError, TypeError) as error:
        raise FindingError(finding("model_unreadable", "", f"{source}: {error}", "a GGUF model")) from None
    revision = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:40]
    return Listing(source=source, revision=revision, files=files, description=description, defects=[])


def required_version(source: str) -> str:
    """Return the oldest release of Ollama that runs the model, or nothing if the registry does not say."""
    try:
        with web.get(_url(source, "manifests"), _MANIFEST) as response:
            config = json.load(response)["config"]["digest"]
        with web.get(_url(source, "blobs", config), {}) as response:
            return str(json.load(response)["requires"])
    except (FindingError, HTTPError, ValueError, LookupError, TypeError):
        return ""


def fetch(source: str, item: Item) -> None:
    """Fills the item's partial file, going on from what it holds."""
    with os.fdopen(store.open_partial(item), "r+b") as stream:
        failures, cause = 0, "the answer ended early"
        while (have := stream.seek(0, os.SEEK_END)) < item["size"]:
            if failures == TRIES_WITHOUT_PROGRESS:
                raise OSError(cause)
            try:
                span = {"Range": f"bytes={have}-{item['size'] - 1}"}
                with web.get(_url(source, "blobs", f"sha256:{item['digest']}"), span) as response:
                    stream.seek(have if response.status == 206 else 0)
                    while block := response.read(2**20):
                        stream.write(block)
            except FindingError as error:
                cause = error.finding["measured"]
            failures = 0 if stream.tell() > have else failures + 1
