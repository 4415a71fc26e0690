"""Whether the disks that the supervisors and Docker write to are nearly full."""

import shutil
from pathlib import Path

from . import files
from .findings import Finding, finding

PLACES = (Path("/"), files.STATE, Path("/var/lib/docker"))
# A disk is nearly full when it has less than both. Models may well take most of a large one.
LEAST_SHARE, LEAST_BYTES = 0.05, 20 * 2**30


def nearly_full(node: str) -> list[Finding]:
    found = []
    for place in {place.stat().st_dev: place for place in reversed(PLACES) if place.exists()}.values():
        usage = shutil.disk_usage(place)
        if usage.free < min(LEAST_BYTES, LEAST_SHARE * usage.total):
            measured = f"{usage.free / 2**30:.1f} of {usage.total / 2**30:.1f} GiB free for {place}"
            found.append(finding("disk_nearly_full", node, measured, "room for records, logs and containers"))
    return found
