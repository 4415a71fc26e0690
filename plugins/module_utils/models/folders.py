"""Reads a model that lies in a folder of the owner's, a Hugging Face cache included."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import files
from ..findings import FindingError, finding
from . import listing, proofs, sources
from .listing import File, Listing

MOST_FILES = 20000
_LONGEST_HEADER = 10**8
_DIGEST = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\noid \S+\nsize (\d+)")


def walk(folder: Path, depth: int, skipped: Iterable[str] = ()) -> Iterator[Path]:
    """Its files and links to files, broken ones included. Hidden folders are left out."""
    for parent, children, names in os.walk(folder):
        too_deep = len(Path(parent).parts) - len(folder.parts) >= depth
        children[:] = sorted(name for name in children if not (too_deep or name.startswith(".") or name in skipped))
        yield from (Path(parent, name) for name in sorted(names))


def _whole_size(path: Path) -> int | None:
    """What a shard's own header says that it should measure. None if it lacks the header that it should have."""
    with path.open("rb") as stream:
        start = stream.read(200)
        if pointer := _LFS_POINTER.match(start):
            return int(pointer[1])
        if path.suffix != ".safetensors":
            return 0
        length = int.from_bytes(start[:8], "little")
        stream.seek(8)
        try:
            header = json.loads(stream.read(min(length, _LONGEST_HEADER)))
            tensors = (tensor for name, tensor in header.items() if name != "__metadata__")
            return 8 + length + max((int(tensor["data_offsets"][1]) for tensor in tensors), default=0)
        except (ValueError, LookupError, TypeError, AttributeError):
            return None


def _read(source: str, revision: str, folder: Path, paths: list[Path]) -> Listing:
    offered, damage = [], {}
    for path in paths:
        if path.is_file() and (path.stat().st_size or path.suffix != ".safetensors"):
            name, size = str(path.relative_to(folder)), path.stat().st_size
            whole = _whole_size(path) if path.suffix in (".safetensors", ".bin") else 0
            # In a cache, a file links to a blob that is named after its hash.
            blob = path.readlink().name if revision and path.is_symlink() else ""
            digest = blob if _DIGEST.fullmatch(blob) else proofs.known(path)
            offered.append(File(path=name, size=max(size, whole or 0), digest=digest))
            if whole is None or whole > size:
                damage[name] = "has no safetensors header" if whole is None else "is cut short"
    model = listing.build(source, revision, offered, lambda name: (folder / name).open("rb"), damage)
    model["defects"] += [f"{path.name} is a link that leads nowhere" for path in paths if not path.exists()]
    return model


def _with_digests(model: Listing, folder: Path) -> Listing:
    def hashed(file: File) -> File:
        return {**file, "digest": file["digest"] or proofs.digest_of(folder / file["path"])}

    with ThreadPoolExecutor(4) as pool:
        return {**model, "files": list(pool.map(hashed, model["files"]))}


def _files_at(path: Path) -> tuple[Path, list[Path]]:
    if not path.is_dir():
        path.stat()
        shards = re.sub(r"\\-\d+\\-of\\-", r"-\\d+-of-", re.escape(path.name))
        return path.parent, sorted(other for other in path.parent.iterdir() if re.fullmatch(shards, other.name))
    found = [file for file, _ in zip(walk(path, 3), range(MOST_FILES + 1), strict=False)]
    if len(found) > MOST_FILES:
        raise OSError(f"it holds more than {MOST_FILES} files")
    return path, found


def read_path(source: str, *, hashed: bool = False) -> Listing:
    """A folder, or a GGUF file. Its revision follows from its content, and is empty until that has been hashed."""
    try:
        folder, paths = _files_at(Path(source))
        model = _read(source, "", folder, paths)
        model = _with_digests(model, folder) if hashed and not model["defects"] else model
    except OSError as error:
        measured = f"{source}: {error.strerror or error}"
        raise FindingError(finding("model_unreadable", "", measured, "a model's folder or file")) from None
    if all(file["digest"] for file in model["files"]):
        model["revision"] = hashlib.sha256(json.dumps(model["files"]).encode()).hexdigest()[:40]
    return model


def cached_repositories(places: Iterable[Path], pattern: str = "models--*") -> list[Path]:
    """A place may be a cache, or the folder above it."""
    return sorted({path for place in places for cache in (place, place / "hub") for path in cache.glob(pattern)})


def snapshots(repository: Path, revision: str) -> list[Path]:
    # A ref may end in a newline, and a download by commit leaves none.
    commit = files.read_value(repository / "refs" / (revision or "main")) or revision
    every = [path for path in repository.glob("snapshots/*/") if sources.COMMIT.fullmatch(path.name)]
    every.sort(key=lambda path: (path.name != commit, -path.stat().st_mtime))
    return [path for path in every if not revision or path.name == commit]


def read_cached(source: str, revision: str, places: Iterable[Path], *, hashed: bool = False) -> Listing | None:
    """A whole copy of a Hub model. With no revision any will do, main first."""
    for repository in cached_repositories(places, sources.cache_name(source)):
        for snapshot in snapshots(repository, revision):
            try:
                model = _read(source, snapshot.name, snapshot, list(walk(snapshot, 3)))
                if not model["defects"]:
                    return _with_digests(model, snapshot) if hashed else model
            except (FindingError, OSError):
                continue
    return None
