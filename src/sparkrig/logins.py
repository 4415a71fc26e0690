"""Gets from a password login to a key login. OpenSSH asks the questions, so no password passes through here."""

import base64
import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError, SparkrigError

SHOW_FINGERPRINT = "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub"
DEFAULT_KEY = Path("~/.ssh/sparkrig_controller")


def fingerprint_of(known_hosts_line: str) -> str:
    digest = hashlib.sha256(base64.b64decode(known_hosts_line.split()[2])).digest()
    return "SHA256:" + base64.b64encode(digest).decode().rstrip("=")


def _capture(*argv: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


@dataclass
class Logins:
    user: str
    port: int | None
    # None while ssh's own keys will do.
    key: Path | None
    known_hosts: Path | None
    fingerprints: Collection[str]
    say: Callable[[str], None]

    @property
    def has_key(self) -> bool:
        return bool(self.key and self.key.exists())

    def lasting_options(self) -> list[str]:
        """What Ansible needs too. An agent with many keys would use up sshd's tries before ours."""
        known_hosts = ["-o", f'UserKnownHostsFile="{self.known_hosts}"'] if self.known_hosts else []
        return known_hosts + ["-o", "IdentitiesOnly=yes"] * self.has_key

    def _options(self, checking: str) -> list[str]:
        # Named each time, since the user's own ssh config may switch checking off.
        options = ["-o", f"StrictHostKeyChecking={checking}", "-o", "ConnectTimeout=10", "-o", f"User={self.user}"]
        return [*options, *self.lasting_options(), *(["-p", str(self.port)] if self.port else [])]

    def run(self, host: str, command: str, *, may_ask: bool = False) -> subprocess.CompletedProcess[str]:
        """A login by key. ssh puts its question about a new host key on the terminal itself."""
        identity = ["-i", str(self.key)] if self.has_key else []
        manner = (f"BatchMode={'no' if may_ask else 'yes'}", "PreferredAuthentications=publickey", "ControlPath=none")
        options = [*(f"-o{option}" for option in manner), *self._options("ask" if may_ask else "yes")]
        return _capture("ssh", *options, *identity, host, command)

    def establish(self, host: str) -> None:
        """Logins that fail are kept few, since sshd and fail2ban lock a client out after several."""
        if not shutil.which("ssh-copy-id"):
            raise SparkrigError("OpenSSH is not installed here. On Ubuntu: sudo apt install openssh-client")
        if not self.key and DEFAULT_KEY.expanduser().exists():
            self.key = DEFAULT_KEY.expanduser()
        attempt = self.run(host, "true")
        if "IDENTIFICATION HAS CHANGED" in attempt.stderr:
            raise SparkrigError(
                f"{host} shows another host key than it did before. If you reinstalled it, run "
                f"`ssh-keygen -R {host}` and try again. If not, something else is answering at that address."
            )
        if "Host key verification failed" in attempt.stderr:
            attempt = self._confirm_host_key(host)
        if "Permission denied" in attempt.stderr or "Too many authentication failures" in attempt.stderr:
            self._install_key(host)
            attempt = self.run(host, "true")
        if attempt.returncode:
            raise SparkrigError(
                f"Cannot log in to {host} as {self.user}: {attempt.stderr.strip()}\n"
                "Check the user, that the node is on, and its name; its IP address works too. "
                "A key with a passphrase must be in ssh-agent."
            )

    def _confirm_host_key(self, host: str) -> subprocess.CompletedProcess[str]:
        if self.known_hosts:
            self.known_hosts.parent.mkdir(parents=True, exist_ok=True)
        if self.fingerprints:
            self._pin_host_key(host)
            return self.run(host, "true")
        if not sys.stdin.isatty():
            raise InputError(
                f"The host key of {host} is not known yet, and there is no terminal to confirm it on. "
                f"Pass --fingerprint with what `{SHOW_FINGERPRINT}` prints on the node."
            )
        self.say(
            f"{host} is new here. Compare its fingerprint with what this prints on the node:\n  {SHOW_FINGERPRINT}"
        )
        attempt = self.run(host, "true", may_ask=True)
        if "Host key verification failed" in attempt.stderr:
            raise SparkrigError(f"The host key of {host} was not confirmed, so no inventory was written.")
        # A key whose passphrase was just typed would not do for Ansible.
        return attempt if attempt.returncode else self.run(host, "true")

    def _pin_host_key(self, host: str) -> None:
        resolved = _capture("ssh", "-G", *self._options("yes"), host).stdout.splitlines()
        config = dict(line.partition(" ")[::2] for line in resolved)
        scanned = _capture("ssh-keyscan", "-p", config["port"], config["hostname"]).stdout.splitlines()
        offered = {fingerprint_of(line): line for line in scanned if line and not line.startswith("#")}
        matching = [line for fingerprint, line in offered.items() if fingerprint in self.fingerprints]
        if not matching:
            raise SparkrigError(
                f"{host} offers {', '.join(offered) or 'no key'}, and none is a given --fingerprint. "
                f"Check with `{SHOW_FINGERPRINT}` on the node."
            )
        known_hosts = self.known_hosts or Path(config["userknownhostsfile"].split()[0]).expanduser()
        known_hosts.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished = known_hosts.exists() and known_hosts.read_bytes()[-1:] not in (b"", b"\n")
        with known_hosts.open("a") as file:
            file.write("\n" * unfinished + "".join(f"{line}\n" for line in matching))

    def _install_key(self, host: str) -> None:
        self.key = self.key or DEFAULT_KEY.expanduser()
        if not self.key.exists():
            self.key.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            made = _capture("ssh-keygen", "-t", "ed25519", "-N", "", "-C", "sparkrig controller", "-f", str(self.key))
            if made.returncode:
                raise SparkrigError(f"Cannot make a key at {self.key}: {made.stderr.strip()}")
            self.say(f"Made the key {self.key}.")
        self.say(f"Copying {self.key}.pub to {host}. Enter the password of {self.user} there.")
        # ssh-copy-id keeps its scratch files in ~/.ssh.
        Path("~/.ssh").expanduser().mkdir(mode=0o700, exist_ok=True)
        copy = ["ssh-copy-id", "-f", "-i", str(self.key), *self._options("yes"), host]
        copied = subprocess.run(copy, capture_output=True, text=True, check=False)
        if copied.returncode:
            cause = copied.stderr.strip().rpartition("\n")[2]
            raise SparkrigError(f"The key could not be copied to {host}: {cause}\nCheck the user and the password.")
