"""Checks, without changing anything, that Ollama's release can be had and that its store can be used."""

import http.client
import os
import pwd
import re
import stat
import subprocess
from pathlib import Path
from typing import TypedDict
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

from .. import files
from ..findings import Finding, finding

TIMEOUT_SECONDS = 60
# The deployment's unit has ProtectSystem=full.
_PROTECTED = ("/usr", "/boot", "/efi", "/etc")


class Installation(TypedDict):
    version: str
    # The folder that holds the release once it is installed.
    home: str
    # The address of the release's folder, and the archive's name in it.
    release_url: str
    archive: str
    # Empty if it is to be taken from the release's sha256sum.txt.
    checksum: str
    service_user: str


def _read_start(url: str) -> str:
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response:
        return str(response.read(2**16).decode(errors="replace"))


def _published_checksum(installation: Installation) -> str:
    try:
        sums = _read_start(f"{installation['release_url']}/sha256sum.txt")
    except OSError:
        return ""
    line = re.search(rf"^([0-9a-fA-F]{{64}})\s+[*./]*{re.escape(installation['archive'])}\s*$", sums, re.MULTILINE)
    return line[1].lower() if line else ""


def release_problems(node: str, installation: Installation) -> list[Finding]:
    """Return why the release cannot be installed. An address that needs a login is left to the download."""
    url = f"{installation['release_url']}/{installation['archive']}"
    if Path(installation["home"], "bin/ollama").exists() or "@" in urlsplit(url).netloc:
        return []
    try:
        _read_start(url)
    except (OSError, ValueError, http.client.HTTPException) as error:
        if isinstance(error, HTTPError) and error.code == 401:
            return []
        return [finding("ollama_release_unavailable", node, f"{url}: {error}", "the release's archive")]
    given, published = installation["checksum"].removeprefix("sha256:").lower(), _published_checksum(installation)
    if not given and not published:
        measured = f"{installation['release_url']}/sha256sum.txt has no checksum for {installation['archive']}"
        return [finding("ollama_release_unavailable", node, measured, "one there, or in ollama_checksum")]
    if given and published and given != published:
        expected = f"{published}, which the release lists for {installation['archive']}"
        return [finding("ollama_release_unavailable", node, f"ollama_checksum is {given}", expected)]
    return []


def _may_enter(account: pwd.struct_passwd | None, folder: Path) -> bool:
    if all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents) if path != files.STATE):
        return True
    if account is None:
        return False
    # A group or an ACL may let it in.
    groups = os.getgrouplist(account.pw_name, account.pw_gid)
    tried = subprocess.run(
        ["test", "-x", folder], user=account.pw_uid, group=account.pw_gid, extra_groups=groups, check=False
    )
    return tried.returncode == 0


def _account(name: str) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(name)
    except KeyError:
        return None


def _belongs_to_another(store: Path, service_user: str) -> bool:
    try:
        return store.owner() != service_user
    except KeyError:
        # An account that is still to be made may get this number.
        return _account(service_user) is not None


def _store_fault(store: Path, service_user: str) -> str:
    nearest = next(path for path in (store, *store.parents) if path.exists())
    if not nearest.is_dir():
        return f"{nearest} is not a folder"
    if any(store.is_relative_to(folder) for folder in _PROTECTED) or os.statvfs(nearest).f_flag & os.ST_RDONLY:
        return f"{store} is read-only to a deployment"
    if nearest == store and _belongs_to_another(store, service_user):
        return f"{store} exists and does not belong to {service_user}"
    if not _may_enter(_account(service_user), store.parent if nearest == store else nearest):
        return f"a folder above {store} is closed to {service_user}"
    return ""


def store_problems(node: str, store: Path, service_user: str) -> list[Finding]:
    """Return why the service account could not keep models in this folder."""
    fault = _store_fault(store.resolve(), service_user)
    if not fault:
        return []
    cure = (
        "Set ollama_store to a new folder on a writable disk, outside home folders, /usr and /etc. "
        f"To use one that exists, hand it over with `chown -R {service_user}`."
    )
    return [finding("store_unusable", node, fault, f"a folder that {service_user} can write to", cure=cure)]
