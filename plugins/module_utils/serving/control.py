"""What the controller asks a node to do with a deployment without a plan: hold, stop, release or forget it."""

import contextlib
import fcntl
import shutil
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .. import files, records
from ..command import Outcome, run
from ..findings import Finding, FindingError, finding
from ..job_progress import size_text
from ..supervisor import incidents, lmstudio, resources
from ..waiting import wait_until
from . import drain, engine_unit, fence, last_good, states, status

MEMORY_SECONDS = 60
# Beyond the time for draining.
STOP_SECONDS = 300
# Of how many removed deployments the incident logs are kept.
REMOVED_KEPT = 10
HOLDS_LOCK = Path("/run/sparkrig-holds.lock")


def _wait_for_memory(node: str, name: str, before: int, taken: int) -> list[Finding]:
    """The driver frees it after the process is gone. Less than half coming back is taken for a leak."""
    readings = [before]

    def is_back() -> bool:
        readings.append(resources.available_bytes())
        return readings[-1] - readings[-2] < 2**26 and (taken < 2**30 or readings[-1] - before > taken / 2)

    if wait_until(is_back, MEMORY_SECONDS, interval=1):
        return []
    measured = f"{size_text(readings[-1] - before)} came back in {MEMORY_SECONDS} s"
    return [finding("memory_not_freed", node, measured, f"about the {size_text(taken)} that {name} took")]


def _memory(name: str) -> dict[str, int]:
    state, has_ended = status.current(name)
    taken = state.get("taken_bytes", 0) if state.get("state") == "ready" and not has_ended else 0
    return {"available_bytes": resources.available_bytes(), "taken_bytes": taken}


@contextlib.contextmanager
def _holds_locked() -> Iterator[None]:
    """`stop` does not wait for a run, so a hold may be made while a run is about to start that deployment."""
    with HOLDS_LOCK.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def start(node: str, names: list[str]) -> list[Finding]:
    """Start the supervisors, now and at boot, except those that `stop` has held since the run made its plan."""
    with _holds_locked():
        units = [engine_unit.name_of(name) for name in names if not states.is_held(name)]
        # Enabling reloads systemd.
        # A unit that is still draining would keep the lock from a `stop`, so the start is not waited for here.
        steps = (("enable", *units), ("start", "--no-block", *units))
        for words in steps if units else ():
            if not (outcome := run("systemctl", *words, timeout=120)).ok:
                expected = f"`systemctl {' '.join(words)}` succeeds"
                return [finding("engine_not_running", node, outcome.complaint, expected)]
    wait_until(lambda: not any(map(_has_job, units)), drain.DEFAULT_SECONDS + STOP_SECONDS)
    return []


def _has_job(unit: str) -> bool:
    return bool(run("systemctl", "show", "--value", "--property=Job", unit).stdout.strip())


@_holds_locked()
def hold(node: str, name: str) -> bool:
    """Before any rank stops, so that an interrupted stop is not undone at boot."""
    path, unit = Path(records.path_of(states.hold_name(name))), engine_unit.name_of(name)
    is_new, memory = not path.exists(), _memory(name)
    if not (outcome := run("systemctl", "disable", unit)).ok:
        cure = f"Mend what `sudo systemctl disable {unit}` says, and run again."
        raise FindingError(
            finding("stop_failed", node, outcome.complaint, f"{unit} no longer starts at boot", cure=cure)
        )
    files.write_atomically(path, records.text_of(memory))
    return is_new


def release(name: str) -> bool:
    return records.remove(states.hold_name(name))


def _trim_incidents_of_the_removed(name: str) -> None:
    present = set(engine_unit.installed_deployments()) - {name}
    removed = [folder for folder in incidents.FOLDER.glob("*") if folder.name not in present]
    for folder in sorted(removed, key=lambda one: one.stat().st_mtime)[:-REMOVED_KEPT]:
        shutil.rmtree(folder, ignore_errors=True)


def forget(name: str) -> None:
    """Remove what the node itself wrote for a deployment that is gone, except the logs of its incidents."""
    records.remove(states.hold_name(name))
    states.forget(name)
    last_good.forget(name)
    shutil.rmtree(lmstudio.HOMES / name, ignore_errors=True)
    _trim_incidents_of_the_removed(name)
    run("systemctl", "reset-failed", engine_unit.name_of(name))


def _drain_and_stop(name: str, wanted: float | None) -> tuple[Outcome, float]:
    """Return how the stop went, and for how long it would have drained.

    The unit does the draining, but it is rewritten only after this stop. So it may be of a release that did not
    drain, or have another time than the one that this run was given.
    """
    of_unit = drain.seconds_of_unit(name)
    if wanted is None:
        wanted = drain.DEFAULT_SECONDS if of_unit is None else of_unit
    try:
        if wanted > (of_unit or 0):
            drain.drain(name, wanted - (of_unit or 0))
        if of_unit:
            drain.take_cut_count(name)
        with drain.shortened(name, wanted):
            return run("systemctl", "stop", engine_unit.name_of(name), timeout=wanted + STOP_SECONDS), wanted
    finally:
        if wanted > (of_unit or 0):
            fence.lift(name)


def is_running(name: str) -> bool:
    return not status.current(name)[1]


def stop(node: str, name: str, drain_seconds: float | None = None) -> list[Finding]:
    """A hold has the memory from before any rank stopped."""
    unit, held = engine_unit.name_of(name), _memory(name) | records.read(states.hold_name(name))
    drain.take_cut_count(name)
    outcome, seconds = _drain_and_stop(name, drain_seconds)
    if not outcome.ok:
        return [finding("stop_failed", node, outcome.complaint, f"{unit} stops")]
    run("systemctl", "reset-failed", unit)
    found = _wait_for_memory(node, name, held["available_bytes"], held["taken_bytes"])
    if count := drain.take_cut_count(name):
        measured = f"{name} still had {count} open connections after {seconds:g} s"
        found.append(finding("requests_cut", node, measured, "all requests end before a planned stop"))
    return found


def stop_all(node: str, names: list[str], drain_seconds: float | None = None) -> list[Finding]:
    """They drain side by side, so that the time for draining is spent only once."""
    # A module's standard output is its result.
    with contextlib.redirect_stdout(sys.stderr), ThreadPoolExecutor(len(names) or 1) as pool:
        return [found for some in pool.map(partial(stop, node, drain_seconds=drain_seconds), names) for found in some]
