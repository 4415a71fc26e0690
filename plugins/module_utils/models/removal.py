"""Removes a model from sparkrig's own folders, unless it is in use. The owner's folders are never touched."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from .. import files, jobs
from ..findings import Finding, finding
from ..serving import engine_unit, last_good, local_models, ollama_sources, spec
from ..serving.spec import InOllama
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


def _is_another_copy(process: Path, mention: str, home: Path) -> bool:
    """Tell whether this path, as the process sees it, is known to be another folder than `home`."""
    if not mention.startswith("/"):
        return False
    try:
        return not (process / "root" / mention.lstrip("/")).samefile(home)
    except OSError:
        return False


def _users(store_folder: Path, folder: str) -> list[str]:
    """Processes that name, mount, map or have open a folder. Only its end is matched, for those in containers.

    The owner's Hugging Face cache has folders with the same end, and a process that uses one of those does not count.
    """
    found, path_to_folder = [], re.compile(rf"(?<![^\s\0,=:])[^\s\0,=:]*{re.escape(folder)}")
    for process in Path("/proc").glob("[0-9]*"):
        traces = [files.read_text(process / name) for name in ("cmdline", "maps", "mountinfo")]
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    traces.append(str(descriptor.readlink()))
        mentions = {path for trace in traces if folder in trace for path in path_to_folder.findall(trace)}
        if not all(_is_another_copy(process, mention, store_folder / folder) for mention in mentions):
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


def _served_by_ollama() -> dict[str, InOllama]:
    """Return what each installed Ollama deployment serves. One whose spec cannot be read is left out."""
    served = {}
    for name in engine_unit.installed_deployments():
        with suppress(OSError, ValueError, LookupError):
            served[name] = spec.read(name)["ollama"]
    return served


def _own_manifests(
    places: Places, removal: Removal, every: list[Manifest], served: Iterable[InOllama]
) -> list[Manifest]:
    """Return the manifests under which Ollama keeps this source, and not those of another with the same weights."""
    if removal["revision"]:
        return []
    stored = [entry["listing"] for entry in store.entries(places.store)]
    prefixes = tuple(ollama_sources.name_prefix(name) + ":" for name in (removal["name"], *removal["sources"]))
    known = {*local_models.imported(), *(one["source"] for one in stored), *(one["source"] for one in served)}
    others = [name for name in known if {name, ollama_sources.source_of(name)}.isdisjoint(removal["sources"])]
    other_prefixes = tuple(ollama_sources.name_prefix(name) + ":" for name in others)
    # However a deployment spelt its name, a GGUF is the same file in both stores.
    shared = {f"sha256:{f['digest']}" for one in stored if one["source"] in removal["sources"] for f in one["files"]}

    def is_own(manifest: Manifest) -> bool:
        if manifest.name.startswith(prefixes) or manifest.name == removal["name"]:
            return True
        has_same_weights = bool(manifest.weights) and manifest.weights.keys() <= shared
        return has_same_weights and not manifest.name.startswith(other_prefixes)

    return [one for one in every if one.name.startswith(ollama_sources.NAMESPACE) and is_own(one)]


def _in_ollama(places: Places, removal: Removal) -> tuple[list[Manifest], list[str]]:
    """Its manifests, with the names that deployments gave it, and the deployments that are still installed."""
    every, served = ollama_manifests.read_all(places.ollama_store), _served_by_ollama()
    own = _own_manifests(places, removal, every, served.values())
    own_names = [one.name for one in own]
    # A deployment's name for its model shows only the weights. Its spec says which source they came from.
    elsewhere = {f"{name.lower()}:latest" for name, model in served.items() if model["stored"] not in own_names}
    aliases = [
        one
        for one in every
        if "/" not in one.name
        and one.name.lower() not in elsewhere
        and any(one.weights == source.weights for source in own)
    ]
    installed = {f"{name.lower()}:latest": name for name in engine_unit.installed_deployments()}
    users = [installed[alias.name.lower()] for alias in aliases if alias.name.lower() in installed]
    earlier = (name for name in last_good.users_in_ollama(own_names) if name not in users)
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
            users += _users(places.store, folder) + jobs.units_at_work_on(folder)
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
