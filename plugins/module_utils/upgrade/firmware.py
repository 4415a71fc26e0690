"""Firmware, through fwupd. Its upgrade exits with 0 over a device that it skips, so the list is what counts."""

import json
import shutil
from typing import Any

from ..command import Outcome, run
from ..findings import Finding, FindingError, finding
from ..host import apt
from .failure import failure

NOTHING_TO_DO = 2


def _fwupd(*words: str) -> str:
    outcome = run("fwupdmgr", *words, timeout=apt.LONGEST_SECONDS)
    if outcome.code not in (0, NOTHING_TO_DO):
        raise failure(f"`fwupdmgr {' '.join(words)}`", outcome)
    return outcome.stdout if outcome.ok else ""


def _listed(command: str, key: str) -> list[dict[str, Any]]:
    said = _fwupd(command, "--json")
    try:
        return list(json.loads(said or "{}").get(key, []))
    except ValueError:
        raise failure(f"reading `fwupdmgr {command} --json`", Outcome(0, said, "")) from None


def _outdated() -> list[dict[str, Any]]:
    return [device for device in _listed("get-updates", "Devices") if device.get("Releases")]


def _without_source(node: str) -> list[Finding]:
    """With none, a refresh succeeds, and every device seems up to date."""
    if any(one.get("Enabled") and one.get("Kind") == "download" for one in _listed("get-remotes", "Remotes")):
        return []
    cure = "Run `sudo fwupdmgr enable-remote lvfs` there, or set upgrade_firmware=false."
    return [finding("not_checked", node, "fwupd has no download source", "a look for new firmware", cure=cure)]


def _left_out(node: str, device: dict[str, Any]) -> Finding:
    cause = device.get("UpdateError") or ", ".join(device.get("Problems", [])) or "its update is still offered"
    return finding("firmware_not_installed", node, f"{device.get('Name', 'a device')}: {cause}", "it is up to date")


def look(node: str, *, has_lists: bool = False) -> tuple[list[str], list[Finding]]:
    """The devices that can be updated, and a warning for each that cannot."""
    if not shutil.which("fwupdmgr"):
        cure = "Install fwupd, or set upgrade_firmware=false."
        return [], [finding("not_checked", node, "fwupdmgr is not installed", "a look for new firmware", cure=cure)]
    try:
        _fwupd("refresh", "--force")
    except FindingError:
        # Once the deployments have stopped, lists that are minutes old are better than no reboot.
        if not has_lists:
            raise
    devices = _outdated()
    due = [one for one in devices if "updatable" in one.get("Flags", []) and not one.get("Problems")]
    found = _without_source(node) + [_left_out(node, one) for one in devices if one not in due]
    return [one.get("Name", "a device") for one in due], found


def install() -> None:
    _fwupd("upgrade", "--assume-yes", "--no-reboot-check")


def not_installed(node: str) -> list[Finding]:
    """After the reboot. It must not keep the deployments from being verified."""
    try:
        return [_left_out(node, device) for device in _outdated()] if shutil.which("fwupdmgr") else []
    except FindingError as error:
        return [finding("firmware_not_installed", node, error.finding["measured"], "fwupd says that it is")]
