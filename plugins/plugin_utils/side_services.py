"""The units of the optional roles. Each restarts when any of its files changes."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import TypedDict

from ..module_utils.findings import Finding, finding
from ..module_utils.host.network import describe_holder
from ..module_utils.host.units import FOLDER, SPEC_VARIABLE
from ..module_utils.node_facts import NodeFacts

_UNIT = """# Written by sparkrig; changes are overwritten.
[Unit]
Description=sparkrig {name}
After=network.target docker.service

[Service]
Type=exec
Environment={variable}={spec}
ExecStart={command}
{more}Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"""


class Service(TypedDict):
    unit: str
    spec: str
    # By path, with the unit's own.
    files: dict[str, str]


class Changes(TypedDict):
    files: dict[str, str]
    to_start: list[str]
    to_stop: list[str]
    to_remove: list[str]


def quote_command(command: Sequence[str]) -> str:
    """ExecStart expands % and $ even inside quotes."""
    return " ".join(json.dumps(word, ensure_ascii=False).replace("%", "%%").replace("$", "$$") for word in command)


def unit_of(name: str) -> str:
    return f"sparkrig-{name}.service"


def make(name: str, command: Sequence[str], more: Sequence[str], files: Mapping[str, str], mark: str = "") -> Service:
    """`mark` stands for whatever else it must restart for."""
    spec = hashlib.sha256(json.dumps([command, more, files, mark], sort_keys=True).encode()).hexdigest()[:16]
    settings = "".join(f"{line}\n" for line in more)
    text = _UNIT.format(name=name, variable=SPEC_VARIABLE, spec=spec, command=quote_command(command), more=settings)
    return Service(unit=unit_of(name), spec=spec, files={**files, str(FOLDER / unit_of(name)): text})


def changes(facts: NodeFacts, wanted: Sequence[Service], names: Sequence[str], paths: Sequence[str]) -> Changes:
    """`names` and `paths` are all that the role may have put on a node."""
    files = {path: text for service in wanted for path, text in service["files"].items()}
    running = {name: unit["spec"] for name, unit in facts["units"].items() if unit["active"] and unit["enabled"]}
    unwanted = [unit for unit in map(unit_of, names) if unit in facts["units"] and str(FOLDER / unit) not in files]
    return Changes(
        files=files,
        to_start=[service["unit"] for service in wanted if running.get(service["unit"]) != service["spec"]],
        to_stop=unwanted,
        to_remove=[
            *(str(FOLDER / unit) for unit in unwanted),
            *(path for path in paths if unwanted and path not in files),
        ],
    )


def port_taken(node: str, facts: NodeFacts, port: int, is_ours: bool, variable: str) -> list[Finding]:
    holders = {describe_holder(one) for one in facts["network"]["listeners"] if one["port"] == port and not is_ours}
    cure = f"Stop that program, or set {variable}."
    return [
        finding("port_taken", node, f"{holder} has port {port}", "it is free", cure=cure) for holder in sorted(holders)
    ]


def holds(facts: NodeFacts, name: str, port: int) -> bool:
    return any(one["port"] == port and one["unit"] == unit_of(name) for one in facts["network"]["listeners"])
