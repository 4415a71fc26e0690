"""Keeps a reload of systemd from taking the GPU from running containers.

NVIDIA's hook, which `docker run --gpus` may use, mounts the GPU's devices into a container and permits them without
telling systemd. At a reload, systemd enforces its own list for the container's scope, and the GPU is not on it.
NVIDIA's cure is to name the devices with `--device`, which runc passes on to that list as `DeviceAllow`. Here the same
entries are added for a container that already runs. They last as long as its scope, so there is nothing to take back.
"""

import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path

from .. import files
from ..command import run
from ..findings import Finding, finding
from . import units

PROCESSES = Path("/proc")
# The fifth field of a line in mountinfo is the mount point.
_GPU_MOUNT = re.compile(r"^(?:\S+ ){4}(/dev/nvidia[\w/-]*) ", re.MULTILINE)


@dataclass(frozen=True)
class Protection:
    protected: list[str]
    # What systemd said, by scope.
    failures: dict[str, str]


def _restricted_scopes() -> dict[str, set[str]]:
    """Return what may be read and written in each scope whose devices systemd limits.

    The scope of a privileged container is not among them. An entry there would forbid every other device.
    """
    scopes = {}
    # init.scope always exists, so an empty answer means that systemd is executing itself anew.
    for block in units.ask("show", "--property=Id,DevicePolicy,DeviceAllow", "*.scope").split("\n\n"):
        name = re.search(r"^Id=(.+)$", block, re.MULTILINE)
        if name and re.search(r"^DevicePolicy=(?:strict|closed)$", block, re.MULTILINE):
            entries = re.findall(r"^DeviceAllow=(\S+) (\w+)$", block, re.MULTILINE)
            scopes[name[1]] = {device for device, access in entries if "r" in access and "w" in access}
    return scopes


def _device_number(path: str) -> int | None:
    """Return the number of the node's own character device at this path, whatever a container has put there."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_rdev if stat.S_ISCHR(status.st_mode) else None


def _unlisted_devices(process: Path, allowed: set[str]) -> set[str]:
    """Return the GPU devices that are mounted for this process and not allowed, named as runc would name them."""
    unlisted = set()
    for path in _GPU_MOUNT.findall(files.read_text(process / "mountinfo")):
        if (number := _device_number(path)) is None:
            continue
        by_number = f"/dev/char/{os.major(number)}:{os.minor(number)}"
        if allowed.isdisjoint((by_number, path, f"char-{os.major(number)}", "char-*")):
            unlisted.add(by_number)
    return unlisted


def at_risk() -> dict[str, list[str]]:
    """Return the devices that a reload would take away, by scope."""
    scopes = _restricted_scopes()
    if not scopes:
        return {}
    unlisted: dict[str, set[str]] = {scope: set() for scope in scopes}
    for process in PROCESSES.glob("[0-9]*"):
        for scope in scopes.keys() & re.split(r"[/\n]", files.read_text(process / "cgroup")):
            unlisted[scope] |= _unlisted_devices(process, scopes[scope])
    return {scope: sorted(devices) for scope, devices in sorted(unlisted.items()) if devices}


def protect() -> Protection:
    """Add the missing devices to systemd's lists. That reloads nothing and restarts nothing."""
    outcomes = {
        scope: run("systemctl", "set-property", "--runtime", scope, *(f"DeviceAllow={one} rwm" for one in devices))
        for scope, devices in at_risk().items()
    }
    # The lists are read again, since a container that has just ended fails the command and needs nothing.
    left = at_risk() if outcomes else {}
    return Protection(
        protected=[scope for scope, outcome in outcomes.items() if outcome.ok and scope not in left],
        failures={
            scope: "systemd did not list the devices" if outcome.ok else outcome.complaint
            for scope, outcome in outcomes.items()
            if scope in left
        },
    )


def judge(node: str, protection: Protection, *, consent: bool) -> list[Finding]:
    name = "container_gpu_at_risk" if consent else "systemd_reload_disturbs"
    return [
        finding(name, node, f"{scope}: {complaint}", "systemd lists the GPU among the container's devices")
        for scope, complaint in protection.failures.items()
    ]
