"""`sparkrig init`: writes an inventory for nodes that it has logged in to."""

import ipaddress
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import deployments

from .errors import InputError, SparkrigError
from .logins import Logins

STARTER_MODEL = "gpt-oss:20b"
HEADER = "# Your cluster. Edit sparkrig_deployments to choose what it serves, then run `sparkrig up` again.\n"
_ADDRESS = re.compile(r"\w[\w.-]*")


@dataclass(frozen=True)
class Written:
    path: Path
    nodes: list[str]
    needs_sudo_password: bool


def _is_ip(address: str) -> bool:
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return False
    return True


def check_logins(addresses: Sequence[str], user: str) -> None:
    for address in addresses:
        if not (_ADDRESS.fullmatch(address) or _is_ip(address)):
            raise InputError(f"{address!r} is no host name or IP address. The user goes in --user, the port in --port.")
    if len(set(addresses)) < len(addresses):
        raise InputError("A node is named twice.")
    if not _ADDRESS.fullmatch(user):
        raise InputError(f"{user!r} is no user name. Give the one that you log in to the nodes with.")


def _check_input(addresses: Sequence[str], user: str, starter: dict[str, Any], path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists and was left alone. Add nodes with --add, or choose another place with -i.")
    check_logins(addresses, user)
    for found in deployments.parse(starter, addresses)[1]:
        raise InputError(
            f"--model: {found['measured'].partition(': ')[2]}; expected {found['expected']}. {found['cure']}"
        )


def _names(addresses: Sequence[str], logins: Logins) -> list[str]:
    """Short names for reports: what the user typed or, for an IP address, what the node calls itself."""
    typed = (logins.run(a, "uname -n").stdout.strip().rpartition("\n")[2] if _is_ip(a) else a for a in addresses)
    names = [name.partition(".")[0] for name in typed]
    usable = len(set(names)) == len(names) and all(_ADDRESS.fullmatch(name) and name != "localhost" for name in names)
    return names if usable else [f"spark-{number}" for number in range(1, len(names) + 1)]


def log_in(addresses: Sequence[str], logins: Logins) -> list[str]:
    """Returns a name for each node."""
    for address in addresses:
        logins.establish(address)
        logins.say(f"{address}: logged in as {logins.user}.")
    return _names(addresses, logins)


def login_variables(logins: Logins) -> dict[str, Any]:
    variables = {
        "ansible_user": logins.user,
        "ansible_port": logins.port,
        "ansible_ssh_private_key_file": str(logins.key) if logins.has_key else None,
        "ansible_ssh_common_args": shlex.join(logins.lasting_options()),
    }
    return {name: value for name, value in variables.items() if value}


def needs_sudo_password(addresses: Sequence[str], logins: Logins) -> bool:
    return any(logins.run(address, "sudo -n true").returncode for address in addresses)


def create(addresses: Sequence[str], logins: Logins, inventory: Path, model: str = STARTER_MODEL) -> Written:
    path = inventory if inventory.suffix in (".yml", ".yaml") else inventory / "sparks.yml"
    starter = {"chat": {"engine": "ollama", "model": model}}
    _check_input(addresses, logins.user, starter, path)
    names = log_in(addresses, logins)
    group = {
        "hosts": {name: {"ansible_host": address} for name, address in zip(names, addresses, strict=True)},
        "vars": {**login_variables(logins), "sparkrig_deployments": starter},
    }
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x") as file:
            file.write(f"---\n{HEADER}{yaml.safe_dump({'sparks': group}, sort_keys=False, width=1000)}")
    except OSError as error:
        raise SparkrigError(f"Cannot write {path}: {error.strerror}. Choose another place with -i.") from None
    return Written(path, names, needs_sudo_password(addresses, logins))
