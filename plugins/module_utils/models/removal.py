"""Removes a model from sparkrig's own folders, unless it is in use. The owner's folders are never touched."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from .. import files, jobs
from ..findings import Finding, finding
from ..serving import engine_unit, last_good, local_models, ollama_sources
from . import ollama_manifests, proofs, sources, store
from .listing import Listing
from .ollama_manifests import Manifest
from .places import Places


class Removal(TypedDict):
    # As the user wrote it, which is how Ollama's store knows it.
    name: str
    # What the name may stand for: owner/name:tag could be on the Hub or in Ollama's library.
    sources: list[str]
    # The start of a commit; empty for every revision.
    revision: str


class Removed(TypedDict):
    changed: bool
    # The names that matched something, and the revisions that went with them.
    matched: list[str]
    revisions: list[str]
    # All that the store had.
    stored: list[str]
    findings: list[Finding]


def _users(folder: str) -> list[str]:
    """Processes that name, mount, map or have open a folder. Only its end is matched, for those in containers."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        traces = [files.read_text(process / name) for name in ("cmdline", "maps", "mountinfo")]
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    traces.append(str(descriptor.readlink()))
        if any(folder in trace for trace in traces):
            found.append(f"{files.read_value(process / 'comm')} (process {process.name})")
    return found


def remove_stored(folder: Path, model: Listing) -> None:
    home = store.folder_of(folder, model)
    store.remember({key: one for key, one in store.locations().items() if one["folder"] != str(home)})
    for parent, _, names in os.walk(home, topdown=False):
        for path in (Path(parent, name) for name in names):
            proofs.forget(path)
            path.unlink()
        Path(parent).rmdir()
    ref = home.parents[1] / "refs/main"
    if files.read_value(ref) == model["revision"]:
        ref.unlink()
    for empty in (ref.parent, home.parent, home.parents[1]):
        with suppress(OSError):
            empty.rmdir()
    store.entry_path(folder, model).unlink(missing_ok=True)


def _in_ollama(places: Places, removal: Removal) -> tuple[list[Manifest], list[str]]:
    """Its manifests, with the names that deployments gave it, and the deployments that are still installed."""
    every = ollama_manifests.read_all(places.ollama_store)
    prefixes = tuple(ollama_sources.name_prefix(name) + ":" for name in (removal["name"], *removal["sources"]))
    stored = (entry["listing"] for entry in store.entries(places.store))
    # However a deployment spelt its name, a GGUF is the same file in both stores.
    shared = {f"sha256:{f['digest']}" for one in stored if one["source"] in removal["sources"] for f in one["files"]}
    own = [
        one
        for one in every
        if one.name.startswith(prefixes)
        or one.name == removal["name"]
        or (one.weights and one.weights.keys() <= shared)
    ]
    own = [one for one in own if one.name.startswith(ollama_sources.NAMESPACE) and not removal["revision"]]
    aliases = [one for one in every if "/" not in one.name and any(one.weights == source.weights for source in own)]
    installed = {f"{name.lower()}:latest": name for name in engine_unit.installed_deployments()}
    users = [installed[alias.name.lower()] for alias in aliases if alias.name.lower() in installed]
    earlier = (name for name in last_good.users_in_ollama([one.name for one in own]) if name not in users)
    return own + aliases, [
        f"deployment {name}" for name in (*users, *(f"{n}, which last worked with it" for n in earlier))
    ]


def remove_from_ollama(folder: Path, leaving: list[Manifest]) -> None:
    for manifest in leaving:
        manifest.path.unlink()
    staying = {digest for manifest in ollama_manifests.read_all(folder) for digest in manifest.blobs}
    for digest in {digest for manifest in leaving for digest in manifest.blobs} - staying:
        ollama_manifests.blob_path(folder, digest).unlink(missing_ok=True)


def remove(node: str, places: Places, removals: list[Removal], *, check: bool) -> Removed:
    names = [entry["listing"]["source"] for entry in store.entries(places.store)]
    result = Removed(changed=False, matched=[], revisions=[], stored=names, findings=[])
    for removal in removals:
        stored = [entry["listing"] for entry in store.entries(places.store)]
        models = [
            m for m in stored if m["source"] in removal["sources"] and m["revision"].startswith(removal["revision"])
        ]
        manifests, users = _in_ollama(places, removal)
        for folder in (sources.folder_of(model["source"], model["revision"]) for model in models):
            users += _users(folder) + jobs.units_at_work_on(folder)
            users += [f"deployment {name}, which last worked with it" for name in last_good.users_of(folder)]
        if users:
            measured = f"{removal['name']}: {', '.join(users)}"
            result["findings"].append(finding("model_in_use", node, measured, "nothing uses it"))
        elif not check:
            for model in models:
                remove_stored(places.store, model)
            remove_from_ollama(places.ollama_store, manifests)
            local_models.forget_import(removal["name"] if manifests else "")
        result["matched"] += [removal["name"]] if models or manifests else []
        result["revisions"] += [model["revision"] for model in models]
    result["changed"] = bool(result["matched"])
    return result
