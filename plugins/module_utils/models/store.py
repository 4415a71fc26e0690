"""The model store. Each revision is a folder of plain files, and a file gets its name only once it is verified."""

import ctypes
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from .. import files, records
from ..findings import FindingError, finding
from . import proofs, sources
from .listing import Listing

RECORD = "models"
FALLOC_FL_KEEP_SIZE = 1


class Item(TypedDict):
    """A file that the store should have."""

    target: str
    size: int
    digest: str


class Entry(TypedDict):
    # What it was last fetched for.
    key: str
    listing: Listing


class Location(TypedDict):
    revision: str
    folder: str


def folder_of(store: Path, model: Listing) -> Path:
    return store / sources.folder_of(model["source"], model["revision"])


def items_of(store: Path, model: Listing) -> list[Item]:
    folder = folder_of(store, model)
    return [Item(target=str(folder / f["path"]), size=f["size"], digest=f["digest"]) for f in model["files"]]


def is_whole(store: Path, model: Listing) -> bool:
    return all(proofs.is_proven(Path(item["target"]), item["digest"]) for item in items_of(store, model))


def matches(path: Path, item: Item, afresh: bool = False) -> bool:
    """Hashes a file that has no proof here, such as one that another node put in a shared store.

    Raises if it cannot tell: a file that cannot be read just now may be the only good copy.
    """
    is_alike = path.is_file() and path.stat().st_size == item["size"]
    return is_alike and proofs.digest_of(path, len(item["digest"]), afresh=afresh) == item["digest"]


def partial_of(item: Item) -> Path:
    target = Path(item["target"])
    return target.with_name(f".{target.name}.partial")


def scratch_of(item: Item) -> Path:
    """A folder for a download that cannot go straight to the partial file."""
    return partial_of(item).with_suffix(".xet")


def bytes_present(item: Item) -> int:
    for path in (partial_of(item), Path(item["target"]), *scratch_of(item).glob("**/*.incomplete")):
        with suppress(OSError):
            return min(path.stat().st_size, item["size"])
    return 0


def disk_taken(item: Item) -> int:
    """By what has arrived, and what is reserved for the rest."""
    reserved = partial_of(item).stat().st_blocks * 512 if partial_of(item).exists() else 0
    return max(bytes_present(item), min(reserved, item["size"]))


def require_own(store: Path) -> None:
    """In a cache that huggingface_hub keeps, sparkrig would move the owner's refs and remove their snapshots."""
    if theirs := next(
        (path for pattern in ("hub/models--*/blobs", "models--*/blobs") for path in store.glob(pattern)), None
    ):
        measured = f"models_store: it holds a Hugging Face cache that others write to ({theirs})"
        cure = "Give models_store a folder of its own, and list that cache in models_search_paths."
        raise FindingError(finding("bad_setting", "", measured, "a folder for sparkrig alone", cure=cure))


def open_partial(item: Item) -> int:
    files.make_folder(partial_of(item).parent)
    descriptor = os.open(partial_of(item), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644)
    os.fchmod(descriptor, 0o644)
    return descriptor


def reserve(item: Item, descriptor: int) -> None:
    """Where the file system can. It writes faster then, and files that grow side by side do not interleave.

    os.posix_fallocate would change the file's size, which says how much has arrived.
    """
    ctypes.CDLL(None).fallocate(descriptor, FALLOC_FL_KEEP_SIZE, ctypes.c_int64(0), ctypes.c_int64(item["size"]))


def give_name(item: Item, descriptor: int) -> None:
    """For a partial file whose hash was right."""
    os.fsync(descriptor)
    proofs.drop_from_cache(descriptor)
    partial_of(item).replace(item["target"])
    proofs.note(os.fstat(descriptor), item["digest"])


def entry_path(store: Path, model: Listing) -> Path:
    name = hashlib.sha256(sources.folder_of(model["source"], model["revision"]).encode()).hexdigest()[:16]
    return store / "listings" / f"{name}.json"


def enter(store: Path, entry: Entry) -> None:
    files.write_atomically(entry_path(store, entry["listing"]), records.text_of(entry))


def entries(store: Path) -> Iterator[Entry]:
    """Newest first. A damaged one is written again when its model is next wanted."""
    for path in sorted((store / "listings").glob("*.json"), key=lambda path: -path.stat().st_mtime):
        with suppress(ValueError, LookupError, TypeError):
            content = json.loads(files.read_text(path))
            yield Entry(key=content["key"], listing=content["listing"])


def locations() -> dict[str, Location]:
    """Where engines find each model on this node, by key."""
    return dict(records.read_all().get(RECORD, {}).get("locations", {}))


def remember(located: Mapping[str, Location]) -> None:
    files.write_atomically(Path(records.path_of(RECORD)), records.text_of({"locations": located}))


def publish(store: Path, key: str, model: Listing) -> None:
    """Makes a whole model the one that its key stands for."""
    folder = folder_of(store, model)
    if folder.parent.name == "snapshots" and key == model["source"]:
        # huggingface_hub reads it unstripped, so it has no newline.
        files.write_atomically(folder.parents[1] / "refs/main", model["revision"])
    remember(locations() | {key: Location(revision=model["revision"], folder=str(folder))})
