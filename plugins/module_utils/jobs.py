"""Long work as a systemd service, which goes on when the controller sleeps. One job of each name runs at a time."""

import fcntl
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import files
from .command import run
from .findings import FindingError, finding
from .host import units
from .job_progress import State
from .waiting import wait_until

FOLDER = files.RUNTIME / "jobs"
SAFE_TO_STOP = ("transfer", "image", "offer")


def name_for(job: str) -> str:
    """Work on images has a name of its own, so that it can run beside a download."""
    if job in ("pull", "check_flags"):
        return "image"
    return next((name for name in ("offer", "upgrade") if job.startswith(name)), "transfer")


def unit_of(name: str) -> str:
    return f"sparkrig-{name}.service"


def state_path(order: Path) -> Path:
    return order.with_suffix(".state")


def _order_path(name: str) -> Path:
    return FOLDER / f"{name}.order"


def is_running(name: str) -> bool:
    if not (state := units.ask("is-active", unit_of(name)).strip()) and units.BOOTED.exists():
        raise FindingError(finding("job_failed", "", "systemd does not answer", f"the state of {unit_of(name)}"))
    return state in ("active", "activating", "deactivating")


def _state(name: str) -> State:
    state: State = json.loads(files.read_text(state_path(_order_path(name))) or "{}")
    return state


def units_at_work_on(folder: str) -> list[str]:
    orders = (order for order in sorted(FOLDER.glob("*.order")) if folder in files.read_text(order))
    return [unit_of(order.stem) for order in orders if is_running(order.stem)]


def stop(name: str) -> None:
    run("systemctl", "stop", unit_of(name), timeout=120)


def _start(name: str, ticket: str, program: bytes, work: Mapping[str, Any], secrets: str) -> None:
    order, packed = _order_path(name), FOLDER / f"{name}.pyz"
    # A login session has the machine's proxy settings, and a service has not.
    proxies = {key: value for key, value in os.environ.items() if key.lower().endswith("_proxy")}
    packed.write_bytes(program)
    content = {"ticket": ticket, "work": work, "secrets": secrets, "environment": proxies}
    files.write_atomically(order, json.dumps(content), 0o600)
    files.write_atomically(state_path(order), json.dumps({"ticket": ticket}), 0o600)
    options = (f"--unit={unit_of(name)}", "--collect", "--quiet", f"--property=ExecStopPost=/bin/rm -f {order}")
    if not (outcome := run("systemd-run", *options, sys.executable, "-I", str(packed), "job", str(order))).ok:
        order.unlink()
        state_path(order).unlink()
        raise FindingError(finding("job_failed", work["node"], outcome.complaint, f"{unit_of(name)} starts"))


def advance(name: str, ticket: str, program: bytes, work: Mapping[str, Any], secrets: str, wait: float) -> State:
    """Starts the job with this ticket, once any other has ended, and watches it for up to `wait` seconds."""
    files.make_folder(FOLDER.parent, 0o700)
    files.make_folder(FOLDER, 0o700)
    if _state(name).get("ticket") != ticket:
        wait_until(lambda: not is_running(name), wait, interval=0.2)
        with (FOLDER / f"{name}.guard").open("w") as guard:
            fcntl.flock(guard, fcntl.LOCK_EX)
            if is_running(name):
                earlier = _state(name)
                stage = f"waiting for {unit_of(name)} of an earlier run, which is {earlier.get('stage', 'starting')}"
                earlier.pop("result", None)
                return {**earlier, "stage": stage, "ready": False}
            _start(name, ticket, program, work, secrets)
    wait_until(lambda: _state(name).keys() & {"result", "ready"} or not is_running(name), wait, interval=0.2)
    was_running, state = is_running(name), _state(name)
    if state.get("ticket") != ticket:
        # Another run's job followed before the result was read. Jobs can be repeated.
        return {}
    if not was_running and "result" not in state:
        measured = f"it ended while {state.get('stage', 'starting')}. {units.log_tail(unit_of(name))}".strip()
        raise FindingError(finding("job_failed", work["node"], measured, f"{unit_of(name)} finishes"))
    return state
