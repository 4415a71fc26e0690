"""Which deployments a run leaves alone: those that it is not for, and those that `sparkrig stop` holds."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts
from ..module_utils.serving import states
from . import values
from .deployments import entries_of
from .engines.base import Deployment
from .settings import bad_setting
from .values import BadValueError

_GIVEN = "the names given (serving_only)"


def unknown_names(only: Sequence[str], known: Sequence[str], kind: str) -> list[Finding]:
    expected = f"a deployment that is {kind}: {', '.join(known) or 'there is none'}"
    cure = "Correct the name that you gave, or give none to mean all."
    errors = (
        BadValueError(repr(name), expected, values.suggestion(name, known) or cure)
        for name in only
        if name not in known
    )
    return [bad_setting(_GIVEN, error) for error in errors]


def select(declared: Any, deployments: Sequence[Deployment], only: Sequence[str]) -> tuple[list[str], list[Finding]]:
    names, only = [deployment["name"] for deployment in deployments], values.words(list(only))
    entries = entries_of(declared)
    found = unknown_names(only, sorted(map(str, entries)) if isinstance(entries, dict) else [], "declared")
    for one in deployments:
        if one["name"] in only and one["state"] != "started":
            cure = "Change its state in sparkrig_deployments, and run site.yml."
            error = BadValueError(f"{one['name']} is declared as {one['state']}", "one that is started", cure)
            found.append(bad_setting(_GIVEN, error))
    return [name for name in names if name in only or not only], found


def apply(
    deployments: Sequence[Deployment], facts: Mapping[str, NodeFacts], ending: Sequence[str] = ()
) -> tuple[list[Deployment], list[Finding]]:
    """A hold on any node counts for all: a node may have been away when it was made."""
    held = [
        one["name"]
        for one in deployments
        if one["name"] not in ending
        if one["state"] == "started" and any(states.hold_name(one["name"]) in own["records"] for own in facts.values())
    ]
    return [{**one, "state": "stopped"} if one["name"] in held else one for one in deployments], [
        finding("deployment_held", "", name, "it runs, as declared", cure=f"Start it with `sparkrig start {name}`.")
        for name in held
    ]
