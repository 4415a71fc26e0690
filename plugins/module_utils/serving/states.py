"""What a supervisor says of its rank. It outlasts a reboot, so that a start that froze the node is known."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, cast

from .. import files, records
from ..findings import Finding, finding
from ..host import system

PLACEMENT_PREFIX = "deployment-"


class Incident(TypedDict):
    time: float
    findings: list[Finding]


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
    # How many of the budget are spent.
    restarts: int
    # The last time that it stopped serving by itself.
    incident: Incident
    # The spec of each start in a row during which this node went down.
    interruptions: list[str]
    has_rebooted_for_link: bool
    # Missing from the state of a supervisor that is older than 0.5.
    heals: bool


def record_name(deployment: str) -> str:
    return f"state-{deployment}"


def hold_name(deployment: str) -> str:
    return f"hold-{deployment}"


def rejection_name(deployment: str) -> str:
    return f"rejected-{deployment}"


def placement_name(deployment: str) -> str:
    """The controller's record of a deployment's nodes and ports."""
    return PLACEMENT_PREFIX + deployment


def role_in(placement: Mapping[str, Any], node: str) -> str:
    """head, worker, or empty for a whole copy."""
    return ("head" if placement["nodes"][0] == node else "worker") if placement.get("layout") == "split" else ""


def read(deployment: str) -> State:
    return cast(State, records.read(record_name(deployment)))


def is_of_this_boot(state: State) -> bool:
    return state.get("boot_id") == system.boot_id()


def is_start_by_hand(last: State) -> bool:
    """After either state, systemd starts a supervisor only at boot."""
    return not last or (is_of_this_boot(last) and last.get("state") in ("stopped", "failed"))


def unwatched(node: str, name: str) -> Finding:
    return finding("supervisor_outdated", node, name, "it is watched", cure=f"Run `sparkrig restart {name}`.")


def rolled_back(node: str, name: str) -> Finding:
    return finding("rolled_back", node, f"{name} did not become ready as it is declared now", "it serves as declared")


def outdated(node: str, name: str, state: Mapping[str, Any]) -> list[Finding]:
    """An update restarts no deployment, so its supervisor may be an old one."""
    return [unwatched(node, name)] * (state.get("state") == "ready" and not state.get("heals"))


def inherited(last: State) -> State:
    """What a supervisor takes over from the one before. A person's start wipes the slate."""
    kept = State(heals=True, has_rebooted_for_link=last.get("has_rebooted_for_link", False))
    if is_start_by_hand(last):
        return kept
    if "incident" in last:
        kept["incident"] = last["incident"]
    if is_of_this_boot(last):
        return {**kept, "restarts": last.get("restarts", 0), "interruptions": last.get("interruptions", [])}
    # A clean shutdown records a stop.
    was_told = any(found["name"] == "start_interrupted" for found in last.get("findings", []))
    was_cut_short = last.get("state") == "starting" or was_told
    return {**kept, "interruptions": last.get("interruptions", []) + [last.get("spec", "")] * was_cut_short}


class Recorder:
    def __init__(self, deployment: str, spec: str) -> None:
        self._path, self.last = Path(records.path_of(record_name(deployment))), read(deployment)
        self.current = inherited(self.last)
        self.current.update(State(spec=spec, boot_id=system.boot_id(), invocation=os.environ.get("INVOCATION_ID", "")))

    @property
    def follows_a_kill(self) -> bool:
        return is_of_this_boot(self.last) and self.last.get("state") in ("starting", "ready")

    def note(self, **news: Unpack[State]) -> None:
        before = self.current.copy()
        self.current.update(news)
        if (before.get("state"), before.get("stage")) != (self.current.get("state"), self.current.get("stage")):
            self.current["since"] = time.time()
            print(f"sparkrig: {self.current['state']}: {self.current['stage']}".removesuffix(": "), flush=True)
        if self.current != before:
            files.write_atomically(self._path, records.text_of(self.current))
