"""What a node remembers between runs: one JSON file for each subject."""

import json
from collections.abc import Mapping
from typing import Any

from . import files

FORMAT = 1
FOLDER = files.STATE / "records"


def path_of(name: str) -> str:
    return str(FOLDER / f"{name}.json")


def text_of(record: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **record}, indent=2, sort_keys=True) + "\n"


def read_all() -> dict[str, dict[str, Any]]:
    """A damaged record counts as missing: each can be made again from the node's state."""
    found = {}
    for path in sorted(FOLDER.glob("*.json")):
        try:
            record = json.loads(files.read_text(path))
        except ValueError:
            continue
        if isinstance(record, dict) and "format" in record:
            found[path.stem] = record
    return found
