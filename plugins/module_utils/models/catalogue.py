"""Lists the models on a node: sparkrig's, and those in the owner's folders."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypedDict

from ..serving import ollama_sources
from . import folders, formats, ollama_manifests, store
from .places import Places

STORE, OLLAMA_STORE = "sparkrig", "sparkrig's Ollama"


class Model(TypedDict):
    node: str
    # Whose folder it is in.
    place: str
    name: str
    revision: str
    size_bytes: int
    path: str
    whole: bool


def _size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.is_file())


def _stored(node: str, folder: Path) -> Iterator[Model]:
    for model in (entry["listing"] for entry in store.entries(folder)):
        yield Model(
            node=node,
            place=STORE,
            name=model["source"],
            revision=model["revision"],
            size_bytes=sum(map(store.bytes_present, store.items_of(folder, model))),
            path=str(store.folder_of(folder, model)),
            whole=store.is_whole(folder, model),
        )


def _cached(node: str, place: str, folder: Path) -> Iterator[Model]:
    for repository in folders.cached_repositories([folder]):
        name = repository.name.removeprefix("models--").replace("--", "/")
        for snapshot in sorted(repository.glob("snapshots/*/")):
            whole = folders.read_cached(name, snapshot.name, [repository.parent]) is not None
            size = _size(folders.walk(snapshot, 3))
            yield Model(
                node=node,
                place=place,
                name=name,
                revision=snapshot.name,
                size_bytes=size,
                path=str(snapshot),
                whole=whole,
            )


def _in_ollama(node: str, place: str, folder: Path) -> Iterator[Model]:
    for manifest in ollama_manifests.read_all(folder):
        size = _size(ollama_manifests.blob_path(folder, digest) for digest in manifest.blobs)
        whole = size == sum(manifest.blobs.values())
        yield Model(
            node=node, place=place, name=manifest.name, revision="", size_bytes=size, path=str(folder), whole=whole
        )


def _loose(node: str, place: str, folder: Path) -> Iterator[Model]:
    """Folders of weights, as LM Studio and `hf download --local-dir` leave them."""
    weights: dict[Path, list[Path]] = {}
    for path in folders.walk(folder, 4, ("snapshots", "blobs", "datasets", "xet")):
        if path.suffix in (".gguf", ".safetensors"):
            weights.setdefault(path.parent, []).append(path)
    for parent, paths in weights.items():
        name = parent.name if parent == folder else str(parent.relative_to(folder))
        whole = not formats.absent_shards([path.name for path in paths if path.exists()])
        yield Model(
            node=node, place=place, name=name, revision="", size_bytes=_size(paths), path=str(parent), whole=whole
        )


def read(node: str, places: Places) -> list[Model]:
    found = list(_stored(node, places.store))
    # The others there are deployments' names for the same weights.
    found += [
        m for m in _in_ollama(node, OLLAMA_STORE, places.ollama_store) if m["name"].startswith(ollama_sources.NAMESPACE)
    ]
    for folder, place in places.owners().items():
        found += [model for reader in (_cached, _in_ollama, _loose) for model in reader(node, place, folder)]
    return found
