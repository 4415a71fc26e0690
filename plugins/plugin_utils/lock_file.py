"""What was chosen once, kept beside the inventory so that a reinstalled node gets it again.

Ansible reads every file in an inventory folder, so the lock file has the form of an inventory with no hosts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Interface
from pathlib import Path
from typing import Any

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


@dataclass(frozen=True)
class Lock:
    path: str = ""
    # By node, then by interface.
    rails: dict[str, dict[str, IPv4Interface]] = field(default_factory=dict)
    # Whatever else a later release has put there.
    rest: dict[str, Any] = field(default_factory=dict)

    def text_with(self, rails: Mapping[str, Mapping[str, IPv4Interface]]) -> str:
        """The new text, or none if the file holds this already. A node that is away keeps what nobody else has."""
        in_use = {address.ip for own in rails.values() for address in own.values()}
        kept = {node: {n: a for n, a in own.items() if a.ip not in in_use} for node, own in self.rails.items()}
        merged = {
            node: own for node, own in sorted((kept | {n: dict(o) for n, o in rails.items() if o}).items()) if own
        }
        if merged == self.rails or not self.path:
            return ""
        written = {node: {name: str(address) for name, address in own.items()} for node, own in merged.items()}
        content = {"format": FORMAT, "rails": written, **self.rest}
        return HEADER + yaml.safe_dump({"all": {"vars": {VARIABLE: content}}}, sort_keys=False)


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
    except FileNotFoundError:
        return Lock(path)
    except (OSError, yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = str(error).partition("\n")[0] if isinstance(error, OSError | ValueError) else "not in sparkrig's form"
        raise FindingError(finding("lock_file_unusable", "", f"{path}: {cause}", "a lock file")) from None
    return Lock(path, rails, content)
