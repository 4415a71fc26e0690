"""What can be told of an inventory's file before Ansible reads it."""

import codecs
import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

import yaml

# Ansible's own, after ours.
READERS = "sparkrig.cluster.marked_ini,host_list,script,auto,yaml,ini,toml"
MOST_VALUES = 200000
_SUFFIXES = ("", ".ini", ".json", ".yaml", ".yml")


def _start(path: str | Path) -> bytes:
    with contextlib.suppress(OSError), Path(path).open("rb") as stream:
        return stream.read(2**16)
    return b""


def is_marked_ini(path: str | Path) -> bool:
    start = _start(path)
    has_section = re.search(rb"^\s*\[[\w:-]+\]", start.removeprefix(codecs.BOM_UTF8), re.MULTILINE)
    return start.startswith(codecs.BOM_UTF8) and bool(has_section) and Path(path).suffix not in (".yml", ".yaml")


def _expands_too_far(path: Path) -> bool:
    """YAML's aliases let a few lines stand for billions of values, and Ansible walks them all."""
    counts = [0]
    by_anchor: dict[str, int] = {}
    anchors: list[str] = []
    with contextlib.suppress(OSError, yaml.YAMLError), path.open("rb") as stream:
        for event in yaml.parse(stream, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                counts.append(1)
                anchors.append(event.anchor or "")
                # Until it ends, an alias of it would hold itself.
                by_anchor[anchors[-1]] = MOST_VALUES + 1
            elif isinstance(event, yaml.CollectionEndEvent):
                by_anchor[anchors.pop()] = inside = counts.pop()
                counts[-1] += inside
            else:
                counts[-1] += by_anchor.get(event.anchor or "", 1) if isinstance(event, yaml.AliasEvent) else 1
            if counts[-1] > MOST_VALUES:
                return True
    return False


def _readable(paths: Iterable[Path]) -> list[Path]:
    return sorted(one for one in paths if one.is_file() and one.suffix in _SUFFIXES)


def own_files(inventory: Path) -> list[Path]:
    return _readable(inventory.glob("[!.]*")) if inventory.is_dir() else [inventory]


def sources(inventory: Path) -> list[Path]:
    """Its own files, and those of its variables."""
    folder = inventory if inventory.is_dir() else inventory.parent
    return own_files(inventory) + _readable((*folder.glob("group_vars/**/*"), *folder.glob("host_vars/**/*")))


def objection(path: Path) -> str:
    """Why Ansible would not get through it."""
    if _start(path)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return f"{path} is saved as UTF-16, which Ansible cannot read. Save it as UTF-8."
    if _expands_too_far(path):
        return f"{path} is too large: with its aliases it has over {MOST_VALUES} values. Remove some."
    return ""
