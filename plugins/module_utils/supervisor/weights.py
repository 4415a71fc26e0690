"""Compares a rank's weights with what was verified. Only a file whose inode, size or times have changed is read."""

import csv
import json
import threading
from concurrent.futures import Future, wait
from pathlib import Path

from .. import files
from ..findings import Finding, finding
from ..models import ollama_manifests, proofs, sources, store
from ..models.store import Item
from ..serving import ollama_sources
from ..serving import spec as specs
from ..serving.spec import Spec
from . import outages

# How long a rank's reply waits for the check. With no file to hash, it is over by then.
REPLY_SECONDS = 2
NAMED_FILES = 3
_OWNERS_CURE = (
    "The model is your own {source}. If you did not change it, put a sound copy there first. "
    "Then run `sparkrig up`, which serves it as it is then."
)
_ROLLED_BACK_CURE = "They belong to the last good settings. Put those back in the inventory, and run `sparkrig up`."


def _damage_of(item: Item) -> str:
    path = Path(item["target"])
    try:
        if store.matches(path, item):
            return ""
        size = path.stat().st_size
    except FileNotFoundError:
        return f"{path} is missing"
    except OSError as error:
        if error.errno in outages.NO_SPACE:
            # The file was read, and its hash could not be noted.
            raise
        return f"{path} cannot be read ({error.strerror})"
    return f"{path} has other content" if size == item["size"] else f"{path} has {size} bytes of {item['size']}"


def _check_items(spec: Spec, items: list[Item], cure: str = "") -> list[Finding]:
    # Not in a pool, whose threads would keep the supervisor from ending until all is hashed.
    damage = [one for one in map(_damage_of, items) if one]
    if not damage:
        return []
    measured = "; ".join(damage[:NAMED_FILES])
    if len(damage) > NAMED_FILES:
        measured += f"; and {len(damage) - NAMED_FILES} more"
    if spec["id"] != specs.read(spec["name"])["id"]:
        cure = _ROLLED_BACK_CURE
    return [finding("weights_damaged", spec["node"], measured, "the files that were verified", cure=cure)]


def _check_folder(spec: Spec, folder: Path) -> list[Finding]:
    """A spec names only the folder. Its listing is in the store, which is one of the folders above it."""
    for root in folder.parents:
        for listing in (entry["listing"] for entry in store.entries(root)):
            if store.folder_of(root, listing) == folder:
                is_owners = sources.kind_of(listing["source"]) == "path"
                cure = _OWNERS_CURE.format(source=listing["source"]) if is_owners else ""
                return _check_items(spec, store.items_of(root, listing), cure)
    measured = f"the store has no list of the files of {folder}" if folder.is_dir() else f"{folder} is missing"
    return [finding("weights_damaged", spec["node"], measured, "the files that were verified")]


def _built_items(spec: Spec) -> list[Item]:
    """Returns the files of the mounted folders that sparkrig has made, such as a built TensorRT engine."""
    items: list[Item] = []
    mounts = [one.removeprefix("--mount=") for one in spec["process"]["docker_options"] if one.startswith("--mount=")]
    for fields in csv.reader(mounts):
        source = Path(dict(field.partition("=")[::2] for field in fields).get("source", ""))
        try:
            listed = json.loads(files.read_text(Path(f"{source}.json")))["items"] if source.is_absolute() else []
            items += [Item(target=one["target"], size=one["size"], digest=one["digest"]) for one in listed]
        except (ValueError, LookupError, TypeError):
            # Most mounts have no such list beside them.
            continue
    return items


def _is_sound_in_ollama(spec: Spec) -> bool:
    """A model with a damaged blob is removed from Ollama's store, so that the start imports or pulls it again."""
    folder, stored = Path(spec["ollama"]["store"]), spec["ollama"]["stored"]
    manifests = {one.name.lower(): one for one in ollama_manifests.read_all(folder)}
    if stored not in manifests:
        return False
    is_sound = True
    for digest in manifests[stored].blobs:
        blob = ollama_manifests.blob_path(folder, digest)
        # It raises if the blob cannot be read, since that may pass and this may be the only copy.
        # Like Ollama, it goes by the digest alone: a manifest may give a wrong size.
        if not blob.is_file() or proofs.digest_of(blob) != digest.removeprefix("sha256:"):
            print(f"sparkrig: {blob} is damaged or missing, so Ollama is given the model again", flush=True)
            blob.unlink(missing_ok=True)
            is_sound = False
    if not is_sound:
        for name in manifests.keys() & {stored, f"{spec['name'].lower()}:latest"}:
            manifests[name].path.unlink(missing_ok=True)
    return is_sound


def _check_ollama(spec: Spec) -> list[Finding]:
    if _is_sound_in_ollama(spec):
        return []
    source, revision = spec["ollama"]["source"], spec["ollama"]["revision"]
    if source.startswith("/") and Path(source).exists():
        # It is imported from the owner's own files, and not from the model store.
        return []
    location = store.locations().get(sources.key_of(ollama_sources.source_of(source), revision))
    return _check_folder(spec, Path(location["folder"])) if location else []


def check(spec: Spec) -> list[Finding]:
    if "ollama" in spec:
        return _check_ollama(spec)
    if not spec["model_folder"]:
        return []
    return _check_folder(spec, Path(spec["model_folder"])) or _check_items(spec, _built_items(spec))


class BackgroundCheck:
    """Hashing a model can take many minutes, and a rank must keep replying to its head meanwhile."""

    def __init__(self) -> None:
        self._running: Future[list[Finding]] | None = None

    def poll(self, spec: Spec) -> list[Finding] | None:
        """Returns None while the check runs. The call after a result begins another check."""
        if not self._running:
            self._running = Future()
            threading.Thread(target=self._work, args=(spec, self._running), daemon=True).start()
        if wait([self._running], REPLY_SECONDS).not_done:
            return None
        finished, self._running = self._running, None
        return finished.result()

    @staticmethod
    def _work(spec: Spec, result: Future[list[Finding]]) -> None:
        try:
            result.set_result(check(spec))
        except Exception as error:
            result.set_exception(error)
