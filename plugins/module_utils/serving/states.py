"""What a supervisor says of its rank. It outlasts a reboot, so that a start that froze the node is known."""

import os
import time
from pathlib import Path
from typing import Literal, TypedDict, Unpack, cast

from .. import files, records
from ..findings import Finding
from ..host import system


class State(TypedDict, total=False):
    state: Literal["waiting", "starting", "ready", "failed", "stopped"]
    stage: str
    spec: str
    boot_id: str
    # systemd's name for this run of the unit.
    invocation: str
    since: float
    findings: list[Finding]
    # How each rank was proved to talk, by node.
    transport: dict[str, str]
    cache_tokens: int
    # By how much free memory fell while it started.
    taken_bytes: int


def record_name(deployment: str) -> str:
    return f"state-{deployment}"


def hold_name(deployment: str) -> str:
    return f"hold-{deployment}"


def read(deployment: str) -> State:
    return cast(State, records.read_all().get(record_name(deployment), {}))


class Recorder:
    def __init__(self, deployment: str, spec: str) -> None:
        self._path = Path(records.path_of(record_name(deployment)))
        self.current = State(spec=spec, boot_id=system.boot_id(), invocation=os.environ.get("INVOCATION_ID", ""))

    def note(self, **news: Unpack[State]) -> None:
        before = self.current.copy()
        self.current.update(news)
        if (before.get("state"), before.get("stage")) != (self.current.get("state"), self.current.get("stage")):
            self.current["since"] = time.time()
            print(f"sparkrig: {self.current['state']}: {self.current['stage']}".removesuffix(": "), flush=True)
        if self.current != before:
            files.write_atomically(self._path, records.text_of(self.current))
