"""The login user, the service account, and the node's public SSH keys."""

import grp
import os
import pwd
import re
from pathlib import Path
from typing import TypedDict

from .. import files
from ..command import run
from ..findings import Finding, finding

KEY_FILE = ".ssh/sparkrig_ed25519"
SERVICE_HOME = files.STATE / "home"
GPU_GROUPS = ("render", "video")
SSH = Path("/etc/ssh")


class Account(TypedDict):
    name: str
    exists: bool
    home: str
    groups: list[str]
    public_key: str


class Accounts(TypedDict):
    login: Account
    service: Account
    gpu_groups: list[str]
    host_keys: list[str]
    ssh_port: int


def key_without_comment(text: str) -> str:
    return " ".join(text.split()[:2])


def _account(name: str) -> Account:
    try:
        home = Path(pwd.getpwnam(name).pw_dir)
    except KeyError:
        return Account(name=name, exists=False, home=str(SERVICE_HOME), groups=[], public_key="")
    # Derived, because the .pub file may be missing or belong to an older key.
    public_key = run("ssh-keygen", "-y", "-P", "", "-f", str(home / KEY_FILE)).stdout
    return Account(
        name=name,
        exists=True,
        home=str(home),
        groups=sorted(group.gr_name for group in grp.getgrall() if name in group.gr_mem),
        public_key=key_without_comment(public_key),
    )


def _ssh_port() -> int:
    text = "\n".join(map(files.read_text, [*sorted(SSH.glob("sshd_config.d/*.conf")), SSH / "sshd_config"]))
    match = re.search(r"^\s*port[\s=]+(\d+)", text, re.MULTILINE | re.IGNORECASE)
    return int(match[1]) if match else 22


def read(service_user: str) -> Accounts:
    return Accounts(
        login=_account(os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name),
        service=_account(service_user),
        gpu_groups=sorted(group.gr_name for group in grp.getgrall() if group.gr_name in GPU_GROUPS),
        host_keys=[key_without_comment(files.read_text(path)) for path in sorted(SSH.glob("ssh_host_*_key.pub"))],
        ssh_port=_ssh_port(),
    )


def become(user: str, home: Path | None = None) -> None:
    """For good, with its groups, which give it the GPU."""
    account = pwd.getpwnam(user)
    os.initgroups(user, account.pw_gid)
    os.setgid(account.pw_gid)
    os.setuid(account.pw_uid)
    os.environ.update(HOME=str(home or account.pw_dir), USER=user, LOGNAME=user)


def check_login(node: str, user: str, peer: str, address: str) -> list[Finding]:
    login = ("ssh", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ControlPath=none", address, "true")
    outcome = run("runuser", "--user", user, "--", *login)
    expected = f"{user} logs in to {peer} at {address} with no password"
    return [] if outcome.ok else [finding("peer_login_failed", node, outcome.complaint, expected)]
