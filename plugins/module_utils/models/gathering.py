"""Finds out by hash what a node already has, and links the owner's files into the store. Their files never change."""

import errno
import os
import shutil
import stat
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

from .. import files
from ..findings import Finding, finding
from ..job_progress import Progress
from . import folders, proofs, store
from .places import Places
from .store import Entry, Item

SEARCH_DEPTH = 7
_NO_MODELS = ("datasets", "xet", "modules")


class Gathered(TypedDict):
    # For each file of the store that this node can supply, where it lies.
    holds: dict[str, str]
    # The disk that an interrupted transfer has taken for the others.
    partial_bytes: dict[str, int]
    changed: bool
    findings: list[Finding]


def _will_do(path: Path, item: Item, afresh: bool) -> bool:
    try:
        return store.matches(path, item, afresh)
    except OSError:
        return False


def _names(item: Item) -> tuple[str, ...]:
    """As Hugging Face, Ollama and everyone else would have named it."""
    return item["digest"], f"sha256-{item['digest']}", Path(item["target"]).name


def _index(roots: Sequence[Path], items: Sequence[Item]) -> dict[str, list[Path]]:
    by_name: dict[str, list[Path]] = {name: [] for item in items for name in _names(item)}
    for root in roots if items else ():
        for path in folders.walk(root, SEARCH_DEPTH, _NO_MODELS) if root.is_dir() else root.parent.glob("*.gguf"):
            if path.name in by_name:
                by_name[path.name].append(path)
    return by_name


def _link(original: Path, target: Path) -> None:
    """A hard link outlives the owner's name for the file. Across file systems there is only the symbolic kind."""
    files.make_folder(target.parent)
    try:
        with proofs.kept(original):
            os.link(original, target)
    except FileExistsError:
        # Another node that shares the store was quicker.
        return
    except OSError as error:
        if error.errno not in (errno.EXDEV, errno.EPERM, errno.EMLINK, errno.EOPNOTSUPP):
            raise
        target.symlink_to(original)


def is_public(path: Path) -> bool:
    real = path.resolve()
    return bool(real.stat().st_mode & stat.S_IROTH) and all(p.stat().st_mode & stat.S_IXOTH for p in real.parents)


def _discard(node: str, item: Item) -> Finding:
    target = Path(item["target"])
    size = target.stat().st_size if target.exists() else None
    state = "other content" if size == item["size"] else "a broken link" if size is None else f"{size} bytes"
    proofs.forget(target)
    target.unlink()
    return finding(
        "model_file_damaged", node, f"{target}: {state}", f"{item['size']} bytes, hash {item['digest'][:12]}"
    )


def gather(
    node: str,
    places: Places,
    kept: Sequence[Entry],
    sought: Sequence[Item],
    paths: Sequence[str],
    afresh: bool,
    progress: Progress,
) -> Gathered:
    """`kept` belong in this node's store. `sought` are only looked for, for its peers; `paths` are searched too."""
    own = {item["target"]: item for entry in kept for item in store.items_of(places.store, entry["listing"])}
    items = list(({item["target"]: item for item in sought} | own).values())
    result = Gathered(holds={}, partial_bytes={}, changed=False, findings=[])
    progress.begin("checking what is here", sum(item["size"] for item in items))
    for entry in kept:
        store.enter(places.store, entry)

    def check(item: Item) -> None:
        if store.matches(Path(item["target"]), item, afresh):
            result["holds"][item["target"]] = item["target"]
            progress.add(item["size"])
        elif item["target"] in own and os.path.lexists(item["target"]):
            result["findings"].append(_discard(node, item))

    def search(item: Item) -> None:
        candidates = (path.resolve() for name in _names(item) for path in by_name[name])
        if original := next((path for path in candidates if _will_do(path, item, afresh)), None):
            if item["target"] in own:
                _link(original, Path(item["target"]))
                store.partial_of(item).unlink(missing_ok=True)
                linked.append(Path(item["target"]))
            result["holds"][item["target"]] = str(original)
        else:
            if item["target"] in own:
                # It cannot be resumed, and would count against the disk.
                shutil.rmtree(store.scratch_of(item), ignore_errors=True)
            result["partial_bytes"][item["target"]] = store.disk_taken(item)
        progress.add(item["size"])

    linked: list[Path] = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, items))
        lacking = [item for item in items if item["target"] not in result["holds"]]
        by_name = _index([*map(Path, paths), places.store, places.ollama_store, *places.owners()], lacking)
        list(pool.map(search, lacking))
    result["changed"] = bool(linked or result["findings"])
    if private := [path for path in linked if not is_public(path)]:
        measured = f"{len(private)} files, such as {result['holds'][str(private[0])]}"
        result["findings"].append(finding("model_private", node, measured, "every user can read them"))
    return result
