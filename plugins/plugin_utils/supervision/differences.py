"""Says in words how the spec that a rank is to get differs from the one that it runs."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.node_facts import NodeFacts
from ...module_utils.serving import running_settings
from ...module_utils.serving import spec as node_specs
from ...module_utils.serving.spec import Spec
from . import specs


def _changed_keys(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))


def of_rank(spec: Spec, facts: NodeFacts, declared: Mapping[Any, Any]) -> list[str]:
    """Return a line for each setting that differs. Variables are named, and their values never shown."""
    old = facts["running_settings"].get(spec["name"])
    if not old or old["id"] == spec["id"]:
        return []
    new = running_settings.of_spec(node_specs.parse(specs.file_text(spec, declared)), old["id"])
    # An Ollama that is given no task reads it from the model, and its last good spec has the result.
    if "ollama" in spec and not spec["task"] and "task" in old["shown"]:
        new["shown"]["task"] = old["shown"]["task"]
    lines = [
        f"{key} changes from {old['shown'].get(key, 'unset')} to {new['shown'].get(key, 'unset')}"
        for key in _changed_keys(old["shown"], new["shown"])
    ]
    for key in _changed_keys(old["hidden"], new["hidden"]):
        if key not in old["hidden"]:
            lines.append(f"{key} is added")
        elif key not in new["hidden"]:
            lines.append(f"{key} is removed")
        else:
            lines.append(f"{key} changes")
    if lines:
        return lines
    return [
        "the settings of another rank change" if len(spec["ranks"]) > 1 else "its settings are declared differently"
    ]


def of_services(services: Sequence[Mapping[str, Any]], facts: NodeFacts, declared: Mapping[Any, Any]) -> list[str]:
    """Return the differences of a node's services, each after its deployment's name."""
    return [f"{one['name']}: {line}" for one in services for line in of_rank(one["spec"], facts, declared)]
