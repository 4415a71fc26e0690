"""What a node has of the wanted models and images, read without hashing or changing anything."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from ..findings import Finding, FindingError
from ..serving import ollama_sources
from . import folders, images, ollama_manifests, sources, store
from .images import Image
from .listing import Description, Listing
from .places import Disk, Places, disk_of


class Sought(TypedDict):
    key: str
    source: str
    # A commit, a branch or a tag; empty if any will do.
    revision: str
    # The names under which deployments have given it to Ollama.
    ollama_names: list[str]


class Stored(TypedDict):
    key: str
    listing: Listing
    whole: bool


class Holding(TypedDict):
    stored: list[Stored]
    # The revision that engines on this node are given.
    published: str
    owners: Listing | None
    in_ollama: Description | None
    problem: Finding | None


class ImageHolding(TypedDict):
    # What its name stands for on this node, and the pinned content if that is here under any name.
    named: Image | None
    pinned: Image | None


class Survey(TypedDict):
    models: dict[str, Holding]
    images: dict[str, ImageHolding]
    disks: dict[str, Disk]


def _holding(node: str, places: Places, sought: Sought) -> Holding:
    source, kind = sought["source"], sources.kind_of(sought["source"])
    entries = [entry for entry in store.entries(places.store) if entry["listing"]["source"] == source]
    stored = [Stored(**entry, whole=store.is_whole(places.store, entry["listing"])) for entry in entries]
    location = store.locations().get(sought["key"])
    is_here = location and Path(location["folder"]).is_relative_to(places.store)
    prefixes = (ollama_sources.name_prefix(name) + ":" for name in sought["ollama_names"])
    described = (ollama_manifests.describe_stored(places.ollama_store, prefix) for prefix in prefixes)
    holding = Holding(
        stored=stored,
        published=location["revision"] if location and is_here else "",
        owners=None,
        in_ollama=next(filter(None, described), None),
        problem=None,
    )
    if kind == "hub" and not any(one["whole"] and one["listing"]["revision"] == sought["revision"] for one in stored):
        holding["owners"] = folders.read_cached(source, sought["revision"], places.owners())
    elif kind == "path" and Path(source).exists():
        try:
            holding["owners"] = folders.read_path(source)
        except FindingError as error:
            holding["problem"] = {**error.finding, "node": node}
    return holding


def _image_holding(reference: str, content: str) -> ImageHolding:
    named = images.inspect(reference)
    if not content or (named and named["content"] == content):
        return ImageHolding(named=named, pinned=named if content else None)
    return ImageHolding(named=named, pinned=images.inspect(images.own_name(content), reference))


def read(node: str, places: Places, models: Sequence[Sought], contents: Mapping[str, str]) -> Survey:
    """`contents` are the images, each with its pinned content or none."""
    folders_by_use = {"store": places.store, "ollama": places.ollama_store}
    if contents:
        folders_by_use["docker"] = Path(images.data_folder())
    return Survey(
        models={sought["key"]: _holding(node, places, sought) for sought in models},
        images={reference: _image_holding(reference, content) for reference, content in contents.items()},
        disks={use: disk_of(folder) for use, folder in folders_by_use.items()},
    )
