"""What a deployment has said on this node."""

import json
import time
from typing import Any

from ..command import run
from . import engine_unit


def read(name: str, cursor: str, count: int) -> tuple[list[list[Any]], str]:
    """Lines with their times, and where to go on from."""
    span = f"--after-cursor={cursor}" if cursor else f"--lines={count}"
    shown = run("journalctl", f"--unit={engine_unit.name_of(name)}", span, "--output=json", "--all", timeout=120)
    lines: list[list[Any]] = [] if shown.ok else [[time.time(), f"sparkrig: the log cannot be read: {shown.complaint}"]]
    for entry in map(json.loads, shown.stdout.splitlines()):
        # A line with colours or stray bytes comes as a list of numbers.
        said = entry.get("MESSAGE") or ""
        text = said if isinstance(said, str) else bytes(said).decode(errors="replace")
        lines.append([int(entry["__REALTIME_TIMESTAMP"]) / 1e6, text])
        cursor = entry["__CURSOR"]
    return lines, cursor
