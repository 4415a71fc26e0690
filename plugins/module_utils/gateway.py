"""The gateway's HAProxy processes on a node, and what they say of themselves."""

import contextlib
import csv
import re
import socket
from pathlib import Path

RECORD = "gateway"
CHAIN = "gateway"
# The gateway itself on its node, and the relay on the others.
UNIT = "sparkrig-gateway.service"
UNITS = {"gateway": UNIT, "small": "sparkrig-gateway-small.service", "large": "sparkrig-gateway-large.service"}
SETTINGS = Path("/etc/sparkrig/gateway")
KEYS = SETTINGS / "keys.map"
CERTIFICATE = SETTINGS / "certificate.pem"
RULES = SETTINGS / "gateway.nft"
SOCKETS = Path("/run/sparkrig-gateway")
Row = dict[str, str]


def ask(folder: Path, name: str, command: str) -> str:
    """Return a process's reply to a command, or nothing if it does not answer."""
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(5)
        connection.connect(str(folder / f"{name}.stats"))
        connection.sendall(f"{command}\n".encode())
        with connection.makefile() as reply:
            return reply.read()
    return ""


def is_here() -> bool:
    """Say whether this node has the gateway itself, and not just a relay."""
    return (SETTINGS / "large.cfg").exists() or KEYS.exists()


def is_current(folder: Path, name: str, settings: str) -> bool:
    """The settings name their own digest, and the process tells it."""
    digest = re.search(r"description (\w+)", settings)
    return bool(digest and f"description: {digest[1]}" in ask(folder, name, "show info"))


def checks(folder: Path, kind: str = "deployment") -> list[Row]:
    """Return a row for each replica, or for each check of a relay. A relay has no router, and knows its own."""
    table = ask(folder, "small", "show stat") or ask(folder, "gateway", "show stat")
    rows = csv.DictReader(table.removeprefix("# ").splitlines())
    return [row for row in rows if row["pxname"].startswith(f"{kind}_") and row["svname"] != "BACKEND"]


def has_answered(relay: Row) -> bool:
    """A relay that says that its engine is not ready has been reached."""
    return "L7OK" in relay["check_status"] or "L7STS" in relay["check_status"]
