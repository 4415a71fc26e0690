"""Variables that a YAML inventory has outside `vars`. Ansible takes them for groups or hosts, or skips them."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path

import yaml

from ..module_utils.findings import Finding
from .inventory_limits import DEEPEST
from .settings import bad_setting
from .values import BadValueError

_OF_A_GROUP = {"hosts", "children", "vars"}
_CURE = "Put it under `vars:` of the group, and indent it and its lines more than that word."


def _entries(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return [(key, value) for key, value in pairs if isinstance(key, yaml.ScalarNode)]


def _is_group(node: yaml.Node) -> bool:
    return any(key.value in _OF_A_GROUP for key, _ in _entries(node))


def _strays(groups: yaml.Node, depth: int = 0) -> Iterator[yaml.Node]:
    """The keys with a value that stand where only a group, a part of one or a host may."""
    for name, group in _entries(groups) if depth < DEEPEST else ():
        if not _is_group(group):
            yield from [name] * bool(group.value)
            continue
        for key, value in _entries(group):
            if key.value == "children":
                yield from _strays(value, depth + 1)
            elif key.value == "hosts":
                yield from (host for host, own in _entries(value) if own.value)
            elif key.value != "vars":
                yield key


def find(path: Path, known: Collection[str], defined: Collection[str]) -> list[Finding]:
    """A file with no group may also be given with -e, which makes its variables `defined`."""
    top = None
    with contextlib.suppress(OSError, yaml.YAMLError), path.open("rb") as stream:
        top = yaml.compose(stream, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    if top is None:
        return []
    has_group = any(_is_group(group) for _, group in _entries(top))
    return [
        bad_setting(key.value, BadValueError(f"ignored at {path}:{key.start_mark.line + 1}", "it is in force", _CURE))
        for key in _strays(top)
        if key.value in known and (has_group or key.value not in defined)
    ]
