"""`sparkrig init --add`: puts more nodes into an inventory, and leaves every line of it as it is."""

import dataclasses
import json
import os
import re
import shlex
import stat
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from ansible_collections.sparkrig.cluster.plugins.module_utils import files

from . import first_inventory
from .errors import InputError, SparkrigError
from .first_inventory import Written
from .logins import Logins

TRIAL_HOST = "sparkrig-trial"
BY_HAND = "Add the node to the group sparks by hand, and log in to it once with ssh."
_GAP = r"(?:[ \t]*(?:#.*|\r)?\n)*"
# `hosts:` and the lines that are indented under it, with any comments and empty lines between them.
_HOSTS_BLOCK = re.compile(rf"^ *hosts:.*\n{_GAP}( +)\S.*\n(?:{_GAP}\1 *[^\s#].*\n)*", re.MULTILINE)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _load(text: str) -> Any:
    # As plain text, so that Vault's and Ansible's own tags need no meaning here.
    return yaml.load(text, yaml.BaseLoader)


def _group(top: Any) -> dict[str, Any]:
    """At the top, or among the children of `all`."""
    children = _mapping(_mapping(_mapping(top).get("all")).get("children"))
    return _mapping(_mapping(top).get("sparks") or children.get("sparks"))


@dataclass(frozen=True)
class Listing:
    """The file that lists the nodes."""

    path: Path
    text: str

    @property
    def hosts(self) -> dict[str, dict[str, Any]]:
        return {name: _mapping(own) for name, own in _mapping(_group(_load(self.text)).get("hosts")).items()}

    def with_hosts(self, added: Mapping[str, Mapping[str, Any]]) -> str:
        """Tries the lines after each `hosts:`, and keeps the text that differs by just these hosts."""
        lines = yaml.safe_dump(added, sort_keys=False, width=1000)
        expected = _load(self.text)
        _group(expected)["hosts"] |= _load(lines)
        newline = "\r\n" if "\r\n" in self.text else "\n"
        text = self.text if self.text.endswith("\n") else self.text + newline
        for block in _HOSTS_BLOCK.finditer(text):
            new = text[: block.end()] + textwrap.indent(lines, block[1]).replace("\n", newline) + text[block.end() :]
            try:
                if _load(new) == expected:
                    return new
            except yaml.YAMLError:
                continue
        raise InputError(f"{self.path} does not list its hosts one to a line, and was left alone. {BY_HAND}")


def find_listing(inventory: Path) -> Listing:
    if not inventory.exists():
        raise InputError(f"There is no inventory at {inventory}. Name yours with -i, or leave out --add.")
    listings = []
    for path in sorted(inventory.glob("*.y*ml")) if inventory.is_dir() else [inventory]:
        try:
            listing = Listing(path, path.read_bytes().decode())
            listings += [listing] if listing.hosts else []
        except (OSError, UnicodeError, yaml.YAMLError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path} cannot be read as YAML ({cause}), and was left alone. {BY_HAND}") from None
    if len(listings) != 1:
        cure = "Name one of them with -i." if listings else f"Leave out --add to write a first inventory. Or: {BY_HAND}"
        raise InputError(f"{len(listings) or 'No'} YAML files at {inventory} list nodes in the group sparks. {cure}")
    return listings[0]


@dataclass(frozen=True)
class Resolved:
    """The inventory as Ansible reads it, with its ranges, other groups and group_vars."""

    hosts: dict[str, dict[str, Any]]
    # What a new node would inherit.
    shared: dict[str, Any]


def _plain(value: Any) -> Any:
    return value.get("__ansible_unsafe", value) if isinstance(value, dict) else value


def resolve(inventory: Path) -> Resolved:
    with tempfile.TemporaryDirectory() as scratch:
        trial = Path(scratch, "trial.yml")
        trial.write_text(yaml.safe_dump({"sparks": {"hosts": {TRIAL_HOST: None}}}))
        command = [str(Path(sys.executable).with_name("ansible-inventory")), "--list", f"-i{inventory}", f"-i{trial}"]
        # A file in Vault needs a password, so the second try leaves out group_vars and host_vars.
        for more in ({}, {"ANSIBLE_RUN_VARS_PLUGINS": "demand", "ANSIBLE_VARS_ENABLED": "none"}):
            environment = os.environ | {"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "True"} | more
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment, check=False
            )
            if not done.returncode:
                break
        else:
            raise InputError(f"Ansible cannot read {inventory}, which was left alone:\n{done.stderr[-1500:]}")
    groups = json.loads(done.stdout)
    variables = groups.pop("_meta")["hostvars"]
    names = {_plain(name) for group in groups.values() for name in group.get("hosts", [])}
    hosts = {name: {key: _plain(value) for key, value in variables.get(name, {}).items()} for name in names}
    shared = hosts.pop(TRIAL_HOST)
    return Resolved(hosts, shared)


def inherited_logins(shared: Mapping[str, Any], given: Logins, user: str | None) -> Logins:
    """What the command line leaves open is as for the nodes that are there."""
    plain = {
        name: str(value) for name, value in shared.items() if isinstance(value, str | int) and "{{" not in str(value)
    }
    port, key = plain.get("ansible_port", ""), plain.get("ansible_ssh_private_key_file")
    known_hosts = re.search(r'UserKnownHostsFile="([^"]+)"', plain.get("ansible_ssh_common_args", ""))
    return dataclasses.replace(
        given,
        user=user or plain.get("ansible_user", given.user),
        port=given.port or (int(port) if port.isdigit() else None),
        key=given.key or (Path(key).expanduser() if key else None),
        known_hosts=given.known_hosts or (Path(known_hosts[1]) if known_hosts else None),
    )


def _own_variables(shared: Mapping[str, Any], logins: Logins) -> dict[str, Any]:
    own = {name: v for name, v in first_inventory.login_variables(logins).items() if str(v) != str(shared.get(name))}
    if "ansible_ssh_common_args" in own and isinstance(shared.get("ansible_ssh_common_args"), str):
        # The group's may name a jump host or a config file. ssh takes the first value of an option.
        own["ansible_ssh_common_args"] = f"{shlex.join(logins.lasting_options())} {shared['ansible_ssh_common_args']}"
    return own


def add(addresses: Sequence[str], given: Logins, user: str | None, inventory: Path) -> Written:
    listing = find_listing(inventory)
    # A layout that cannot be extended is refused before any key is copied.
    listing.with_hosts({TRIAL_HOST: {"ansible_host": TRIAL_HOST}})
    known = resolve(inventory)
    logins = inherited_logins(known.shared, given, user)
    first_inventory.check_logins(addresses, logins.user)
    for name, own in known.hosts.items():
        if own.get("ansible_host", name) in addresses and str(own.get("ansible_port", 22)) == str(logins.port or 22):
            raise InputError(f"{own.get('ansible_host', name)} is in {inventory} already, as {name}.")
    names = first_inventory.log_in(addresses, logins)
    free = (name for number in count(len(known.hosts) + 1) if (name := f"spark-{number}") not in {*known.hosts, *names})
    names = [next(free) if name in known.hosts else name for name in names]
    own = _own_variables(known.shared, logins)
    text = listing.with_hosts({name: {"ansible_host": a, **own} for name, a in zip(names, addresses, strict=True)})
    try:
        files.write_atomically(listing.path.resolve(), text, stat.S_IMODE(listing.path.stat().st_mode))
    except OSError as error:
        raise SparkrigError(f"Cannot write {listing.path}: {error.strerror}. It was left as it was.") from None
    return Written(listing.path, names, first_inventory.needs_sudo_password(addresses, logins))
