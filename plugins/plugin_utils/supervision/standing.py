"""How the ranks that start together stand against their specs, as the facts show it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.findings import Finding, faults
from ...module_utils.serving import engine_unit, states
from ...module_utils.serving.spec import Spec
from .specs import Facts


def head_state(group: Sequence[Spec], facts: Facts) -> Mapping[str, Any]:
    own, name = facts[group[0]["node"]], group[0]["name"]
    state, unit = own["records"].get(states.record_name(name), {}), own["units"].get(engine_unit.name_of(name))
    return state if unit and unit["active"] and state.get("boot_id") == own["system"]["boot_id"] else {}


def is_serving(group: Sequence[Spec], facts: Facts) -> bool:
    """With these specs or with earlier ones."""
    return head_state(group, facts).get("state") == "ready"


def is_unsupervised(group: Sequence[Spec], facts: Facts) -> bool:
    """An Ollama that a release before 0.8 started."""
    own, name = facts[group[0]["node"]], group[0]["name"]
    unit, record = own["units"].get(engine_unit.name_of(name)), own["records"].get(states.placement_name(name), {})
    is_silent = head_state(group, facts).get("state") in (None, "stopped")
    return bool(unit and unit["active"]) and record.get("engine") == "ollama" and is_silent


def has_lost_state(group: Sequence[Spec], facts: Facts) -> bool:
    """A rank's supervisor runs, and its record is damaged or gone. Only a restart is sure to write it again."""
    for spec in group:
        own = facts[spec["node"]]
        unit = own["units"].get(engine_unit.name_of(spec["name"]))
        if (
            unit
            and unit["active"]
            and unit["spec"] == spec["id"]
            and states.record_name(spec["name"]) not in own["records"]
        ):
            return True
    return False


def may_be_serving(group: Sequence[Spec], facts: Facts) -> bool:
    return is_serving(group, facts) or is_unsupervised(group, facts) or has_lost_state(group, facts)


def is_ready(group: Sequence[Spec], facts: Facts) -> bool:
    return is_serving(group, facts) and head_state(group, facts).get("spec") == group[0]["id"]


def is_rejected(group: Sequence[Spec], facts: Facts) -> bool:
    head = group[0]
    return bool(facts[head["node"]]["records"].get(states.rejection_name(head["name"]), {}).get("spec") == head["id"])


def rollback_of(group: Sequence[Spec], facts: Facts) -> list[Finding]:
    return [states.rolled_back(group[0]["node"], group[0]["name"])] * is_rejected(group, facts)


def is_paused(group: Sequence[Spec], facts: Facts) -> bool:
    """Its head waits out a fault, which may have been mended since."""
    state = head_state(group, facts)
    return state.get("state") == "waiting" and bool(faults(state.get("findings", [])))


def is_in_step(group: Sequence[Spec], facts: Facts) -> bool:
    """A supervisor names the spec it started with, so a restart lost to an interrupted run is made up.

    After a rollback, it runs another. Then neither undoing the change nor repeating it needs a restart.
    """
    units = [facts[spec["node"]]["units"].get(engine_unit.name_of(spec["name"])) for spec in group]
    is_settled = is_ready(group, facts) or (is_rejected(group, facts) and is_serving(group, facts))
    return all(
        unit and unit["active"] and unit["enabled"] and (is_settled or unit["spec"] == group[0]["id"]) for unit in units
    )
