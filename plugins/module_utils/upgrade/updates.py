"""NVIDIA's way to update: apt's dist-upgrade, then fwupd. These are jobs, which go on if the connection is lost."""

import re
from collections.abc import Callable
from pathlib import Path

from .. import files
from ..command import Outcome, run
from ..fabric import rail_change
from ..findings import Finding, finding
from ..host import apt, packages
from ..job_progress import Progress
from ..models.secrets import Secrets
from ..models.transfers import Result, Work
from ..waiting import wait_until
from . import firmware, next_boot
from .failure import failure

# Both are gone after a reboot. Ours is there in case the run that installed was cut short.
REBOOT_DUE = files.RUNTIME / "reboot-due"
REBOOT_REQUIRED = Path("/run/reboot-required")
RAIL_SECONDS = 120
_DRIVER = re.compile(r"nvidia-driver-(\d+).*")


def _apt(work: Work, *words: str) -> str:
    if not (outcome := apt.get(*words, lock_timeout=work["lock_timeout"])).ok:
        raise failure(f"`apt-get {' '.join(words)}`", outcome)
    return outcome.stdout


def _is_interrupted() -> bool:
    return bool(run("dpkg", "--audit").stdout.strip())


def _dist_upgrade(work: Work, *options: str) -> str:
    return _apt(work, *options, *["--fix-broken"] * _is_interrupted(), "dist-upgrade")


def _once_unlocked(work: Work, attempt: Callable[[], Outcome]) -> Outcome:
    """For what does not wait for a lock by itself. The DGX Dashboard and unattended-upgrades take them too."""
    outcomes: list[Outcome] = []

    def is_settled() -> bool:
        outcomes.append(attempt())
        return outcomes[-1].ok or not re.search(r"Could not get lock|locked by another", outcomes[-1].stderr)

    wait_until(is_settled, work["lock_timeout"], interval=5)
    return outcomes[-1]


def judge_driver(node: str, installed: list[str], changes: apt.Changes) -> list[Finding]:
    def branches(names: set[str]) -> str:
        return ", ".join(sorted({match[1] for match in map(_DRIVER.fullmatch, names) if match})) or "none"

    before = branches(set(installed))
    after = branches(set(installed) - set(changes.removals) | set(changes.installs))
    measured = f"dist-upgrade would go from branch {before} to {after}"
    return [finding("upgrade_changes_driver", node, measured, f"branch {before}")] * (before != after)


def _look(work: Work, secrets: Secrets, progress: Progress) -> Result:
    """It installs nothing."""
    node, present = work["node"], packages.read()
    progress.begin("looking for updates", 0)
    # Without the flag, a source that cannot be reached is only a warning.
    if not (lists := _once_unlocked(work, lambda: apt.get("update", "--error-on=any"))).ok:
        raise failure("`apt-get update`", lists)
    changes = apt.changes_in(_dist_upgrade(work, "--simulate"))
    found = judge_driver(node, present["installed"].split(), changes)
    found += [finding("packages_held", node, ", ".join(present["held"]), "no holds")] * bool(present["held"])
    due, blocked = firmware.look(node) if work["firmware"] else ([], [])
    return {
        "installs": changes.installs,
        "removals": changes.removals,
        "firmware": due,
        "is_interrupted": _is_interrupted(),
        "is_reboot_due": REBOOT_DUE.exists() or REBOOT_REQUIRED.exists(),
        "findings": found + blocked,
    }


def _download(work: Work, secrets: Secrets, progress: Progress) -> Result:
    progress.begin("downloading packages", 0)
    # What this cannot finish, apt mends or names.
    _once_unlocked(work, apt.finish_interrupted)
    _dist_upgrade(work, "--download-only")
    return {}


def _install(work: Work, secrets: Secrets, progress: Progress) -> Result:
    files.write_atomically(REBOOT_DUE, "")
    progress.begin("installing packages", 0)
    _dist_upgrade(work)
    if work["firmware"] and firmware.look(work["node"], has_lists=True)[0]:
        progress.begin("installing firmware", 0)
        firmware.install()
    return {"changed": True}


def _judge_next_boot(work: Work, secrets: Secrets, progress: Progress) -> Result:
    return {"findings": next_boot.judge(work["node"], next_boot.read(), gpu=work["gpu"], rdma=work["rdma"])}


def _settle(work: Work, secrets: Secrets, progress: Progress) -> Result:
    """A link comes up some time after the later of its two nodes. If it does not, the gate says why."""
    progress.begin("waiting for the link", 0)
    wait_until(lambda: not rail_change.unsettled(work["rails"]), RAIL_SECONDS, interval=1)
    return {"findings": firmware.not_installed(work["node"]) if work["firmware"] else []}


JOBS: dict[str, Callable[[Work, Secrets, Progress], Result]] = {
    "upgrade_look": _look,
    "upgrade_download": _download,
    "upgrade_install": _install,
    "upgrade_next_boot": _judge_next_boot,
    "upgrade_settle": _settle,
}
