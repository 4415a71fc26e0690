"""One user of the link at a time: two gates would halve each other's figures and end each other's servers.

The lock outlives the call that takes it, so it is a lease on one of the nodes, and lapses if its holder is lost.
"""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

from .. import files
from ..findings import Finding, finding
from ..waiting import wait_until

LEASE = files.RUNTIME / "link.lease"


class Attempt(TypedDict):
    holder: str
    findings: list[Finding]


@contextmanager
def _lease() -> Iterator[tuple[str, float]]:
    """Its holder and the seconds that it has left, which nobody else can change meanwhile."""
    files.make_folder(LEASE.parent, 0o700)
    with LEASE.with_suffix(".guard").open("w") as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)
        holder, end = json.loads(files.read_text(LEASE) or '["", 0]')
        left = end - time.monotonic()
        yield holder if left > 0 else "", left


def take(node: str, holder: str, seconds: float, wait: float = 0) -> Attempt:
    attempt = Attempt(holder=holder, findings=[])

    def succeeds() -> bool:
        with _lease() as (current, left):
            if current in ("", holder):
                files.write_atomically(LEASE, json.dumps([holder, time.monotonic() + seconds]))
                attempt.update({"holder": holder, "findings": []})
            else:
                measured = f"held by {current}, for {left:.0f} s more at most"
                attempt.update({"holder": current, "findings": [finding("link_locked", node, measured, "it is free")]})
        return not attempt["findings"]

    wait_until(succeeds, wait, interval=0.5)
    return attempt


def release(holder: str) -> None:
    with _lease() as (current, _):
        if current == holder:
            LEASE.unlink()
