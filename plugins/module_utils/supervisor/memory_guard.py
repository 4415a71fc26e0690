"""Ends an engine before its node runs out of memory. The GPU shares it, and a Spark then freezes with no OOM kill."""

import contextlib
import ctypes
import fcntl
import os
import threading
import time
from functools import partial

from .. import files
from ..findings import Finding, finding
from ..host import system
from ..job_progress import size_text
from ..serving import engine_unit
from ..serving.spec import Spec
from ..waiting import wait_until
from . import activity

# A start has been seen to take 3.4 GiB a second.
POLL_SECONDS = 0.1
# An engine that is starting or has grown is the likely cause, so the others give it this long to go first,
# while a quarter of the floor is left.
DEFER_SECONDS = 0.5
# And this long while half is left: the one that is at fault may be slow on such a node.
LONGEST_DEFER_SECONDS = 15
# The driver frees an engine's memory after it is gone. Until then, no other is ended.
FREEING_SECONDS = 5
LAST_KILL = files.RUNTIME / "memory-guard"
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4


def stay_in_memory() -> None:
    """Otherwise the guard would wait for its own pages just when it is needed."""
    if ctypes.CDLL(None, use_errno=True).mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT):
        print(f"sparkrig: the memory guard may be slow: mlockall: {os.strerror(ctypes.get_errno())}", flush=True)


def _claim_kill(patience: float) -> bool:
    # With /run full the guards cannot take turns, which is no reason to let the node freeze.
    with contextlib.suppress(OSError), LAST_KILL.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if time.monotonic() - float(files.read_value(LAST_KILL) or "-inf") < patience:
            return False
        file.truncate(0)
        print(time.monotonic(), file=file)
    return True


class MemoryGuard:
    def __init__(self, spec: Spec) -> None:
        self._spec, self._has_ended = spec, threading.Event()
        self._bytes_when_ready: int | None = None
        self.findings: list[Finding] = []

    @property
    def _floor(self) -> float:
        return self._spec["checks"]["healing"]["memory_floor_gib"] * system.GIB

    def _processes(self) -> list[int]:
        return activity.engine_processes(self._spec["name"], in_container=bool(self._spec["process"]["image"]))

    def _shortage(self) -> int | None:
        """The bytes that are available, if they are too few."""
        available = 1024 * system.read_memory().get("MemAvailable", 2**40)
        return available if available < self._floor else None

    def _is_suspect(self) -> bool:
        before = self._bytes_when_ready
        return before is None or activity.anonymous_bytes(self._processes()) - before > self._floor / 2

    def _is_over_or_below(self, least: float) -> bool:
        return (self._shortage() or 0) <= least

    def _let_a_suspect_go_first(self) -> None:
        if not set(engine_unit.installed_deployments()) - {self._spec["name"]}:
            return
        for seconds, least in ((DEFER_SECONDS, self._floor / 4), (LONGEST_DEFER_SECONDS, self._floor / 2)):
            wait_until(partial(self._is_over_or_below, least), seconds, interval=POLL_SECONDS)

    def note_ready(self) -> None:
        self._bytes_when_ready = activity.anonymous_bytes(self._processes())

    def check(self) -> None:
        if self._shortage() is not None and not (self.findings or self._is_suspect()):
            self._let_a_suspect_go_first()
        if (available := self._shortage()) is None:
            return
        # Once it has fired it goes on, since the container may only now be starting.
        if self.findings or _claim_kill(FREEING_SECONDS if available > self._floor / 4 else DEFER_SECONDS):
            measured = f"{size_text(available)} was available, so {self._spec['name']} was ended"
            expected = f"at least serving_memory_floor_gib, {size_text(self._floor)}"
            self.findings = self.findings or [finding("memory_exhausted", self._spec["node"], measured, expected)]
            # Not through Docker, which needs memory to answer.
            activity.kill(self._processes())

    def _keep_checking(self) -> None:
        while not self._has_ended.wait(POLL_SECONDS):
            self.check()

    def begin(self) -> None:
        files.make_folder(LAST_KILL.parent, 0o700)
        threading.Thread(target=self._keep_checking, daemon=True).start()

    def end(self) -> None:
        self._has_ended.set()
