"""What a node remembers between runs: one JSON file for each subject."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import files
from .findings import Finding, finding

FORMAT = 1
FOLDER = files.STATE / "records"


def path_of(name: str) -> str:
    return str(FOLDER / f"{name}.json")


def text_of(record: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **record}, indent=2, sort_keys=True) + "\n"


def read(name: str) -> dict[str, Any]:
    """A damaged record counts as missing: each can be made again from the node's state."""
    try:
        record = json.loads(files.read_text(Path(path_of(name))))
    except ValueError:
        return {}
    return record if isinstance(record, dict) and isinstance(record.get("format"), int) else {}


def read_all() -> dict[str, dict[str, Any]]:
    return {path.stem: record for path in sorted(FOLDER.glob("*.json")) if (record := read(path.stem))}


def too_new(node: str, known: Mapping[str, Mapping[str, Any]]) -> list[Finding]:
    newer = [f"{path_of(name)} has format {one['format']}" for name, one in known.items() if one["format"] > FORMAT]
    return [finding("state_too_new", node, measured, f"format {FORMAT}") for measured in newer[:1]]


def remove(name: str) -> bool:
    path = Path(path_of(name))
    existed = path.exists()
    path.unlink(missing_ok=True)
    return existed
