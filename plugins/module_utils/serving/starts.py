"""Follows a deployment's start for the controller."""

import time
from typing import Any

from ..findings import faults, finding
from ..host import units
from . import damage, engine_unit, holdings, last_good, states, status

# A head waits for its workers for ever, but a person should be told.
PEER_SECONDS = 60
# What passes by itself while the nodes' services start one after the other.
PASSING = ("rank_unreachable", "link_down")


def outcome_of(node: str, name: str, state: states.State, has_ended: bool, waited: float) -> dict[str, Any] | None:
    declared = holdings.declared_spec(name)
    if declared is None:
        return {"findings": damage.of_deployment(node, name, is_running=False)}
    found, rejection = state.get("findings", []), last_good.rejection_of(declared)
    is_overdue = min(waited, time.time() - state.get("since", 0)) > PEER_SECONDS
    is_stuck = any(is_overdue or one["name"] not in PASSING for one in faults(found))
    if state.get("state") == "failed" or (state.get("state") == "waiting" and is_stuck):
        return {"findings": rejection + found}
    if has_ended and states.is_held(name):
        measured, cure = f"{name} was stopped with `sparkrig stop` during this run", f"Run `sparkrig start {name}`."
        return {"findings": [finding("engine_not_running", node, measured, "it runs", cure=cure)]}
    if has_ended:
        unit = engine_unit.name_of(name)
        cure = engine_unit.log_hint(name)
        return {"findings": [finding("engine_not_running", node, units.log_tail(unit), f"{unit} runs", cure=cure)]}
    if not state and waited > PEER_SECONDS:
        measured = f"the supervisor of {name} has recorded no state for {waited:.0f} s"
        cure = f"See that the disk has room, and run `sparkrig restart {name}`."
        return {"findings": [finding("record_damaged", node, measured, "a record of its state", cure=cure)]}
    if state.get("state") == "ready":
        return {"findings": found + rejection, **{key: state.get(key) for key in ("transport", "cache_tokens")}}
    return None


def follow(node: str, name: str, last_stage: str, waited: float, seconds: float) -> dict[str, Any]:
    """Returns its outcome, or its stage once that has moved on."""
    began = time.monotonic()
    while True:
        state, has_ended = status.current(name)
        if outcome := outcome_of(node, name, state, has_ended, waited):
            return outcome
        stage = state.get("stage") or "starting"
        if time.monotonic() - began > (seconds if stage == last_stage else seconds / 10):
            return {"stage": stage}
        time.sleep(0.5)
