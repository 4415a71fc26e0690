"""What this node's own files say of a deployment. The inventory may have changed since they were written."""

from .. import records
from . import last_good, states
from . import spec as specs
from .spec import Spec

_NEEDED = {"id", "node", "ranks", "port", "service_user"}


def declared_spec(name: str) -> Spec | None:
    """Return None if the spec is missing or damaged."""
    try:
        spec = specs.read(name)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return spec if spec.keys() >= _NEEDED else None


def is_bare_ollama(name: str) -> bool:
    """A release before 0.8 started it with no supervisor, and any spec there is of an earlier engine."""
    if records.read(states.placement_name(name)).get("engine") != "ollama":
        return False
    if spec := declared_spec(name):
        return "ollama" not in spec
    return not specs.path_of(name).exists() and last_good.read(name) is None


def running_spec(name: str) -> Spec | None:
    """After a rollback, or while the declared spec is damaged, this is the last good one."""
    if is_bare_ollama(name):
        return None
    declared, good = declared_spec(name), last_good.read(name)
    if declared is None:
        return good
    if good and good["id"] != declared["id"] and good["id"] == states.read(name).get("spec"):
        return good
    return declared


def role(name: str) -> str:
    """Return head, worker, or nothing for a whole copy."""
    spec = running_spec(name)
    if spec is None or len(spec["ranks"]) == 1:
        return ""
    return "head" if spec["ranks"][0]["node"] == spec["node"] else "worker"


def port(name: str) -> int:
    """Return the port on which the engine serves, or 0 if no file tells."""
    spec = running_spec(name)
    return spec["port"] if spec else int(records.read(states.placement_name(name)).get("port", 0))


def earlier_ports(name: str) -> list[int]:
    good = last_good.read(name)
    return [good["port"]] if good else []
