"""What was chosen once, kept beside the inventory so that a reinstalled node gets it again.

Ansible reads every file in an inventory folder, so the lock file has the form of an inventory with no hosts.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Interface
from pathlib import Path
from typing import Any, TypedDict

import yaml

from ..module_utils.findings import FindingError, finding
from .settings import Settings

FORMAT = 1
SUFFIX = ".lock.yml"
VARIABLE = "__sparkrig_lock"
HEADER = """\
---
# Written by sparkrig: what it chose for this cluster. It holds no secret; commit it.
# Changes are overwritten; to choose subnets, set sparkrig_rail_subnets. If it is damaged, delete it.
"""


class ImagePin(TypedDict):
    # The registry's; empty for an image that was built on a node.
    digest: str
    content: str


class Pins(TypedDict):
    # Commits, by model.
    models: dict[str, str]
    images: dict[str, ImagePin]


class Layout(TypedDict):
    # It holds only for this model.
    model: str
    layout: str
    # The machines' ids.
    nodes: list[str]


@dataclass(frozen=True)
class Lock:
    path: str = ""
    # By the machine's id, then by interface.
    rails: dict[str, dict[str, IPv4Interface]] = field(default_factory=dict)
    # Whatever else a later release has put there.
    rest: dict[str, Any] = field(default_factory=dict)
    pins: Pins = field(default_factory=lambda: Pins(models={}, images={}))
    # By deployment.
    layouts: dict[str, Layout] = field(default_factory=dict)
    # A permanent MAC address by the machine's id, which is the name that it was first set up under.
    machines: dict[str, str] = field(default_factory=dict)

    def _text(self) -> str:
        rails = {node: {name: str(address) for name, address in own.items()} for node, own in self.rails.items()}
        pins = {
            "models": dict(sorted(self.pins["models"].items())),
            "images": dict(sorted(self.pins["images"].items())),
            "layouts": dict(sorted(self.layouts.items())),
            "machines": dict(sorted(self.machines.items())),
        }
        content = {"format": FORMAT, "rails": rails, **{name: some for name, some in pins.items() if some}, **self.rest}
        return HEADER + yaml.safe_dump({"all": {"vars": {VARIABLE: content}}}, sort_keys=False)

    def text_pinning(self, pins: Pins, layouts: dict[str, Layout] | None = None) -> str:
        """The new text, or none if the file holds these already."""
        pinned = replace(self, pins=pins, layouts=self.layouts if layouts is None else layouts)
        return pinned._text() if self.path and pinned != self else ""

    def text_with(self, rails: Mapping[str, Mapping[str, IPv4Interface]], macs: Mapping[str, str]) -> str:
        """The new text, or none if the file holds this already. A node that is away keeps what nobody else has."""
        in_use = {address.ip for own in rails.values() for address in own.values()}
        kept = {node: {n: a for n, a in own.items() if a.ip not in in_use} for node, own in self.rails.items()}
        merged = {
            node: own for node, own in sorted((kept | {n: dict(o) for n, o in rails.items() if o}).items()) if own
        }
        machines = {known: mac for known, mac in (self.machines | dict(macs)).items() if mac}
        updated = replace(self, rails=merged, machines=machines)
        return updated._text() if self.path and updated != self else ""


def _checked(value: Any, pattern: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(pattern, value):
        raise ValueError(f"{value!r} is no commit or digest")
    return value


def _pins(models: Any, images: Any) -> Pins:
    return Pins(
        models={key: _checked(commit, "[0-9a-f]{40}") for key, commit in models.items()},
        images={
            name: ImagePin(
                digest=_checked(pin["digest"], "(sha256:[0-9a-f]{64})?"),
                content=_checked(pin["content"], "[0-9a-f]{32}"),
            )
            for name, pin in images.items()
        },
    )


def _layout(model: Any, layout: Any, nodes: Any) -> Layout:
    if layout not in ("replicas", "split") or not isinstance(nodes, list):
        raise ValueError(f"{layout!r} on {nodes!r} is no layout")
    return Layout(model=str(model), layout=layout, nodes=list(map(str, nodes)))


def locate(inventory_files: Sequence[str], group: str) -> str:
    """Beside the file that lists the nodes. If several do, it stays where it was first written."""
    # One file may list several clusters.
    suffix = SUFFIX if group == Settings.group else f".{group}{SUFFIX}"
    beside = sorted({Path(name).with_name(Path(name).stem + suffix) for name in inventory_files})
    return str(next(iter([path for path in beside if path.exists()] or beside), ""))


def read(path: str) -> Lock:
    if not path:
        return Lock()
    try:
        content = dict(yaml.safe_load(Path(path).read_bytes())["all"]["vars"][VARIABLE])
        if (written_in := content.pop("format")) > FORMAT:
            cure = "A later release of sparkrig wrote it. Update this one."
            raise FindingError(
                finding("lock_file_unusable", "", f"{path}: format {written_in}", str(FORMAT), cure=cure)
            )
        rails = {
            node: {name: IPv4Interface(str(cidr)) for name, cidr in own.items()}
            for node, own in content.pop("rails").items()
        }
        pins = _pins(content.pop("models", {}), content.pop("images", {}))
        layouts = {name: _layout(**one) for name, one in content.pop("layouts", {}).items()}
        machines = {str(known): str(mac) for known, mac in content.pop("machines", {}).items()}
    except FileNotFoundError:
        return Lock(path)
    except (OSError, yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = str(error).partition("\n")[0] if isinstance(error, OSError | ValueError) else "not in sparkrig's form"
        raise FindingError(finding("lock_file_unusable", "", f"{path}: {cause}", "a lock file")) from None
    return Lock(path, rails, content, pins, layouts, machines)
