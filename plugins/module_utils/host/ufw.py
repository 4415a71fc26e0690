"""The ufw rules that let one peer in on one interface. Ours are known by their comment."""

import re
from pathlib import Path
from typing import TypedDict

from .. import files
from ..command import run
from ..findings import FindingError, finding

COMMENT = "sparkrig"
_RULE = re.compile(r"^ufw (allow in on \S+ from [\d.]+ to [\d.]+)(?: comment '(.*)')?$", re.MULTILINE)


class Ufw(TypedDict):
    enabled: bool
    ours: list[str]
    owners: list[str]


def rule(interface: str, peer_address: str, address: str) -> str:
    return f"allow in on {interface} from {peer_address} to {address}"


def parse(added: str) -> Ufw:
    rules = _RULE.findall(added)
    return Ufw(
        enabled=True,
        ours=[text for text, comment in rules if comment == COMMENT],
        owners=[text for text, comment in rules if comment != COMMENT],
    )


def read() -> Ufw:
    enabled = re.search(r"^ENABLED=\W?yes", files.read_text(Path("/etc/ufw/ufw.conf")), re.MULTILINE | re.IGNORECASE)
    # A removed package leaves its settings behind.
    if enabled and (added := run("ufw", "show", "added")).ok:
        return parse(added.stdout)
    return Ufw(enabled=False, ours=[], owners=[])


def change(node: str, add: list[str], remove: list[str]) -> None:
    # First in the list, or an owner's `limit 22` would throttle MPI's logins.
    commands = [("prepend", *text.split(), "comment", COMMENT) for text in add]
    for command in commands + [("delete", *text.split()) for text in remove]:
        outcome = run("ufw", *command, timeout=60)
        # It skips a rule if the owner has one for the same traffic, even one that denies it.
        if not outcome.ok or "Skipping" in outcome.stdout:
            raise FindingError(finding("ufw_failed", node, outcome.complaint, f"`ufw {' '.join(command)}` succeeds"))
