"""How a job tells of its progress: in a file that whoever watches it reads."""

import json
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypedDict

from . import files


class State(TypedDict, total=False):
    ticket: str
    stage: str
    done_bytes: int
    # 0 if it is not known.
    total_bytes: int
    bytes_per_second: float
    # A server listens.
    ready: bool
    result: dict[str, Any]


def size_text(count: float) -> str:
    return f"{count / 2**30:.1f} GiB" if abs(count) >= 2**30 else f"{count / 2**20:.0f} MiB"


def describe(state: State) -> str:
    done, total, rate = state.get("done_bytes", 0), state.get("total_bytes", 0), state.get("bytes_per_second", 0)
    parts = [size_text(done) + (f" of {size_text(total)}" if total else "")] if done or total else []
    if rate > 0:
        parts.append(f"{rate / 1e6:.0f} MB/s")
        parts += [f"about {max(1, round((total - done) / rate / 60))} min left"] if total else []
    return ", ".join([state.get("stage", "starting"), *parts])


class Progress:
    def __init__(self, path: Path, ticket: str) -> None:
        self._path, self._lock = path, threading.RLock()
        self._state = State(ticket=ticket)
        self._added, self._at_start, self._started = 0, 0, time.monotonic()
        self._measure: Callable[[], int] = lambda: 0

    def begin(self, stage: str, total_bytes: int, measure: Callable[[], int] | None = None) -> None:
        """Without `measure`, call `add`."""
        with self._lock:
            self._added, self._measure = 0, measure or (lambda: self._added)
            self._at_start, self._started = self._measure(), time.monotonic()
            self.write({"stage": stage, "total_bytes": total_bytes})

    def add(self, count: int) -> None:
        with self._lock:
            self._added += count

    def ready(self) -> None:
        self.write({"ready": True})

    def finish(self, result: Mapping[str, Any]) -> None:
        self.write({"result": dict(result)})

    def write(self, news: State) -> None:
        with self._lock:
            done = self._measure()
            rate = (done - self._at_start) / max(1, time.monotonic() - self._started)
            self._state.update({"done_bytes": done, "bytes_per_second": rate})
            self._state.update(news)
            files.write_atomically(self._path, json.dumps(self._state), 0o600)

    def keep_writing(self) -> None:
        while "result" not in self._state:
            time.sleep(1)
            self.write({})
