"""The spec with which a deployment was last ready on this node, and the one that failed after it."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import TypedDict, cast

from .. import files, records
from ..findings import Finding
from . import spec as specs
from . import states
from .spec import Spec, peers_of

# Private, since a spec holds the deployment's env.
FOLDER = files.STATE / "last-good"


class Rejection(TypedDict):
    spec: str
    findings: list[Finding]


def _path(name: str) -> Path:
    return FOLDER / f"{name}.json"


def read(name: str) -> Spec | None:
    try:
        return specs.parse(files.read_text(_path(name)))
    except (ValueError, LookupError):
        return None


def keep(spec: Spec) -> None:
    if not is_proven(spec):
        # It was a verdict on the step from the spec before.
        withdraw_rejection(spec["name"])
    files.make_folder(FOLDER, 0o700)
    files.write_atomically(_path(spec["name"]), json.dumps(spec, indent=1, sort_keys=True) + "\n", 0o600)


def keep_those_ready() -> None:
    """For supervisors of a release that kept none."""
    for name in (path.stem for path in specs.FOLDER.glob("*.json")):
        state, spec = states.read(name), specs.read(name)
        if not read(name) and (state.get("state"), state.get("spec")) == ("ready", spec["id"]):
            keep(spec)


def is_proven(spec: Spec) -> bool:
    good = read(spec["name"])
    return good is not None and good["id"] == spec["id"]


def _all() -> list[Spec]:
    return [spec for path in sorted(FOLDER.glob("*.json")) if (spec := read(path.stem))]


def users_of(folder: str) -> list[str]:
    """The deployments that would go back to the weights in this folder."""
    return [spec["name"] for spec in _all() if folder in spec["model_folder"]]


def users_in_ollama(stored: Collection[str]) -> list[str]:
    return [spec["name"] for spec in _all() if "ollama" in spec and spec["ollama"]["stored"] in stored]


def fallback_for(spec: Spec) -> Spec | None:
    """Only a node that is a worker now would answer its head. Hosts can be renamed, so no names are compared."""
    good = read(spec["name"])
    if not good or good["id"] == spec["id"] or good["ranks"][0]["node"] != good["node"]:
        return None
    addresses = {peer["address"] for peer in peers_of(spec)}
    return good if all(peer["address"] in addresses for peer in peers_of(good)) else None


def reject(spec: Spec, found: list[Finding]) -> None:
    path = Path(records.path_of(states.rejection_name(spec["name"])))
    files.write_atomically(path, records.text_of(Rejection(spec=spec["id"], findings=found)))


def withdraw_rejection(name: str) -> bool:
    return records.remove(states.rejection_name(name))


def rejection_of(spec: Spec) -> list[Finding]:
    """Why this spec is not what runs; nothing if it has not failed."""
    rejection = cast(Rejection, records.read(states.rejection_name(spec["name"])))
    if rejection.get("spec") != spec["id"] or not fallback_for(spec):
        return []
    return [*rejection["findings"], states.rolled_back(spec["node"], spec["name"])]


def to_run(name: str) -> Spec:
    """For a head."""
    declared = specs.read(name)
    return (fallback_for(declared) if rejection_of(declared) else None) or declared


def with_id(name: str, spec_id: str) -> Spec:
    """The last good spec if it has this id, and else the declared one."""
    declared, good = specs.read(name), read(name)
    return good if good and good["id"] == spec_id != declared["id"] else declared


def forget(name: str) -> None:
    _path(name).unlink(missing_ok=True)
    withdraw_rejection(name)
