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


def _added() -> str | None:
    """Return the rules as commands, or None if ufw is off."""
    enabled = re.search(r"^ENABLED=\W?yes", files.read_text(Path("/etc/ufw/ufw.conf")), re.MULTILINE | re.IGNORECASE)
    # A removed package leaves its settings behind.
    if enabled and (added := run("ufw", "show", "added")).ok:
        return added.stdout
    return None


def read() -> Ufw:
    added = _added()
    return Ufw(enabled=False, ours=[], owners=[]) if added is None else parse(added)


def lets_in(added: str, port: int) -> bool:
    """Say whether one of the owner's rules names this port, or admits a network to every port."""
    for text, comment in re.findall(r"^ufw (?:allow|limit) (.*?)(?: comment '(.*)')?$", added, re.MULTILINE):
        named = re.search(r"(?:^|port )([\d,:]+)(?:/tcp| |$)", text)
        spans = [part.split(":") for part in named[1].split(",")] if named else []
        if any(int(span[0]) <= port <= int(span[-1]) for span in spans):
            return True
        if not named and comment != COMMENT and text.startswith(("from ", "in on ")) and " app " not in text:
            return True
    return False


def may_block(port: int) -> bool:
    added = _added()
    accepts_all = 'DEFAULT_INPUT_POLICY="ACCEPT"' in files.read_text(Path("/etc/default/ufw"))
    return added is not None and not accepts_all and not lets_in(added, port)


def change(node: str, add: list[str], remove: list[str]) -> None:
    # First in the list, or an owner's `limit 22` would throttle MPI's logins.
    commands = [("prepend", *text.split(), "comment", COMMENT) for text in add]
    for command in commands + [("delete", *text.split()) for text in remove]:
        outcome = run("ufw", *command, timeout=60)
        # It skips a rule if the owner has one for the same traffic, even one that denies it.
        if not outcome.ok or "Skipping" in outcome.stdout:
            raise FindingError(finding("ufw_failed", node, outcome.complaint, f"`ufw {' '.join(command)}` succeeds"))
