"""The state of systemd units."""

import re
from pathlib import Path
from typing import TypedDict

from .. import files
from ..command import last_lines, run
from ..waiting import wait_until

FOLDER = Path("/etc/systemd/system")
TIME_SYNC = ("systemd-timesyncd.service", "chrony.service", "ntpsec.service", "openntpd.service")
WATCHED = ("docker.service", "NetworkManager.service", "nvidia-cdi-refresh.service", *TIME_SYNC)
PROPERTIES = (
    "LoadState,ActiveState,SubState,UnitFileState,MainPID,ConditionResult,ConditionTimestampMonotonic,DropInPaths"
)
SPEC_VARIABLE = "SPARKRIG_SPEC"
# It is there only where systemd runs.
BOOTED = Path("/run/systemd/system")
REEXECUTION_SECONDS = 20
DEPLOYMENT_PREFIX = "sparkrig-deployment-"


class Unit(TypedDict):
    exists: bool
    active: bool
    starting: bool
    enabled: bool
    # systemd skipped its start because a Condition of the unit is not met.
    declined: bool
    # The digest of the settings that the running process was started with, if it is one of ours.
    spec: str
    # Files that change its settings, but for those that apply to every service.
    drop_ins: list[str]


def ask(*words: str) -> str:
    """systemctl fails while an update has systemd execute itself anew, which must not read as a unit that has ended."""
    said = ""

    def is_answered() -> bool:
        nonlocal said
        return bool(said := run("systemctl", *words).stdout) or not BOOTED.exists()

    wait_until(is_answered, REEXECUTION_SECONDS, interval=0.5)
    return said


def _spec_of(pid: str) -> str:
    match = re.search(f"(?:^|\0){SPEC_VARIABLE}=(\\w+)", files.read_text(Path("/proc", pid, "environ")))
    return match[1] if match else ""


def _values(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.splitlines())


def _parse(block: str) -> Unit:
    values = _values(block)
    return Unit(
        exists=values.get("LoadState") == "loaded",
        active=values.get("ActiveState") == "active",
        starting=values.get("ActiveState") == "activating" and values.get("SubState") != "auto-restart",
        enabled=values.get("UnitFileState") == "enabled",
        declined=values.get("ConditionResult") == "no" and values.get("ConditionTimestampMonotonic", "0") != "0",
        spec=_spec_of(values.get("MainPID", "0")),
        drop_ins=[path for path in values.get("DropInPaths", "").split() if "/service.d/" not in path],
    )


def read(*names: str) -> dict[str, Unit]:
    blocks = ask("show", f"--property={PROPERTIES}", *names).split("\n\n")
    return {name: _parse(blocks[number] if number < len(blocks) else "") for number, name in enumerate(names)}


def read_run(name: str) -> tuple[str, bool]:
    """systemd's name for the unit's latest run, and whether that has ended."""
    values = _values(ask("show", "--property=ActiveState,SubState,InvocationID", name))
    has_ended = values.get("ActiveState") in ("inactive", "failed") or values.get("SubState") == "auto-restart"
    return values.get("InvocationID", ""), has_ended


def read_watched() -> dict[str, Unit]:
    return read(*WATCHED, *sorted(path.name for path in FOLDER.glob("sparkrig-*.service")))


def of_process(pid: str) -> str:
    """A deployment's container counts as its unit, though Docker runs it elsewhere."""
    groups = files.read_text(Path("/proc", pid, "cgroup"))
    if container := re.search("[0-9a-f]{64}", groups):
        for path in (files.RUNTIME / "deployments").glob("*/private/container"):
            if files.read_value(path) == container[0]:
                return f"{DEPLOYMENT_PREFIX}{path.parents[1].name}.service"
    match = re.search(r"/([^/\n]+\.service)$", groups, re.MULTILINE)
    return match[1] if match else ""


def log_tail(name: str) -> str:
    """The program's own last words, without systemd's."""
    log = run("journalctl", f"_SYSTEMD_UNIT={name}", "--lines=3", "--output=cat", "--no-pager").stdout
    return last_lines("\n".join(line[:300] for line in log.splitlines()))
