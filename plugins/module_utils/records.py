"""What a node remembers between runs: one JSON file for each subject."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import files
from .findings import Finding, finding

FORMAT = 1
FOLDER = files.STATE / "records"
# Such a record says what it means by being there, so it counts even if it is damaged.
HOLD_PREFIX = "hold-"
# Among all records, the entry that names the damaged ones. It is no file.
DAMAGED = "damaged"


def path_of(name: str) -> str:
    return str(FOLDER / f"{name}.json")


def text_of(record: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **record}, indent=2, sort_keys=True) + "\n"


def _parse(text: str) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except ValueError:
        return {}
    return record if isinstance(record, dict) and isinstance(record.get("format"), int) else {}


def read(name: str) -> dict[str, Any]:
    """Return nothing for a record that is missing or damaged. `damaged` tells the two apart."""
    path = Path(path_of(name))
    record = _parse(files.read_text(path))
    if not record and name.startswith(HOLD_PREFIX) and path.exists():
        return {"format": FORMAT}
    return record


def _names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.json"))


def damaged() -> list[str]:
    return [name for name in _names() if not read(name) and Path(path_of(name)).exists()]


def read_all() -> dict[str, dict[str, Any]]:
    known = {name: record for name in _names() if (record := read(name))}
    if names := damaged():
        known[DAMAGED] = {"format": FORMAT, "names": names}
    return known


def too_new(node: str, known: Mapping[str, Mapping[str, Any]]) -> list[Finding]:
    newer = [f"{path_of(name)} has format {one['format']}" for name, one in known.items() if one["format"] > FORMAT]
    return [finding("state_too_new", node, measured, f"format {FORMAT}") for measured in newer[:1]]


def remove(name: str) -> bool:
    path = Path(path_of(name))
    existed = path.exists()
    path.unlink(missing_ok=True)
    return existed
