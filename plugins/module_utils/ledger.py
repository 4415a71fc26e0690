"""The list of files that sparkrig has touched on a node, with a copy of whatever was there before."""

import json
import os
import shutil
from pathlib import Path
from typing import TypedDict

from . import files, records

LEDGER = files.STATE / "ledger.json"
BACKUPS = files.STATE / "backups"


class Entry(TypedDict):
    # file: all of it is ours. block: only a marked part is. edited, removed: the owner's file.
    kind: str
    backup: str | None


def read() -> dict[str, Entry]:
    text = files.read_text(LEDGER)
    try:
        return dict(json.loads(text)["files"]) if text else {}
    except (ValueError, KeyError, TypeError) as error:
        raise OSError(f"{LEDGER} is damaged. Move it away and run again; {BACKUPS} keeps its copies.") from error


def _write(entries: dict[str, Entry]) -> None:
    files.write_atomically(LEDGER, records.text_of({"files": entries}))


def back_up(path: Path) -> str:
    files.make_folder(BACKUPS, 0o700)
    backup = first = BACKUPS / path.relative_to("/")
    backup.parent.mkdir(parents=True, exist_ok=True)
    number = 0
    while backup.exists():
        number += 1
        backup = first.with_name(f"{first.name}.{number}")
    shutil.copy2(path, backup)
    status = path.stat()
    os.chown(backup, status.st_uid, status.st_gid)
    return str(backup)


def claim(path: Path, kind: str) -> None:
    """Call before changing a file. What sparkrig did not write itself is backed up."""
    entries = read()
    if str(path) not in entries or kind in ("edited", "removed"):
        backup = back_up(path) if path.exists() else None
        entries.setdefault(str(path), Entry(kind=kind, backup=backup))
        _write(entries)


def release(path: Path) -> None:
    entries = read()
    if entries.pop(str(path), None):
        _write(entries)
