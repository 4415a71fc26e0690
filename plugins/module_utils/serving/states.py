"""What a supervisor says of its rank. It outlasts a reboot, so that a start that froze the node is known."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, cast

from .. import files, records
from ..findings import Finding, finding
from ..host import system

PLACEMENT_PREFIX = "deployment-"
# Holds a state only for as long as it cannot be written to the disk.
UNSAVED = files.RUNTIME / "unsaved-states"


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


def is_held(deployment: str) -> bool:
    """Say whether `sparkrig stop` keeps the deployment stopped on this node."""
    return bool(records.read(hold_name(deployment)))


def rejection_name(deployment: str) -> str:
    return f"rejected-{deployment}"


def placement_name(deployment: str) -> str:
    """The controller's record of a deployment's nodes and ports."""
    return PLACEMENT_PREFIX + deployment


def _unsaved_path(deployment: str) -> Path:
    return UNSAVED / f"{record_name(deployment)}.json"


def _read_unsaved(path: Path) -> dict[str, Any]:
    return dict(json.loads(files.read_text(path) or "{}"))


def read(deployment: str) -> State:
    return cast(State, _read_unsaved(_unsaved_path(deployment)) or records.read(record_name(deployment)))


def unsaved_records() -> dict[str, dict[str, Any]]:
    """Returns, by the record's name, the states that are newer than their records on a full disk."""
    return {path.stem: state for path in UNSAVED.glob("*.json") if (state := _read_unsaved(path))}


def forget(deployment: str) -> None:
    records.remove(record_name(deployment))
    _unsaved_path(deployment).unlink(missing_ok=True)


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
        self._deployment, self.last = deployment, read(deployment)
        # Why the present state is not on the disk.
        self.save_error: OSError | None = None
        self.current = inherited(self.last)
        self.current.update(State(spec=spec, boot_id=system.boot_id(), invocation=os.environ.get("INVOCATION_ID", "")))

    @property
    def follows_a_kill(self) -> bool:
        return is_of_this_boot(self.last) and self.last.get("state") in ("starting", "ready")

    def note(self, **news: Unpack[State]) -> None:
        """A full disk does not end a supervisor. With no news, it only writes a state that the disk lacks."""
        before = self.current.copy()
        self.current.update(news)
        if (before.get("state"), before.get("stage")) != (self.current.get("state"), self.current.get("stage")):
            self.current["since"] = time.time()
            print(f"sparkrig: {self.current['state']}: {self.current['stage']}".removesuffix(": "), flush=True)
        is_lost = "state" in self.current and not records.read(record_name(self._deployment))
        if self.current != before or self.save_error or is_lost:
            self._save()

    def _save(self) -> None:
        text, unsaved = records.text_of(self.current), _unsaved_path(self._deployment)
        try:
            files.write_atomically(Path(records.path_of(record_name(self._deployment))), text)
        except OSError as error:
            if not self.save_error:
                print(f"sparkrig: the state is not saved on the disk: {error}", flush=True)
            self.save_error = error
            # If /run is full as well, only the log has the state until one of them has room.
            with suppress(OSError):
                files.make_folder(UNSAVED.parent, 0o700)
                files.write_atomically(unsaved, text)
            return
        self.save_error = None
        if os.path.lexists(unsaved):
            unsaved.unlink()
