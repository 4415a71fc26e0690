"""What the controller asks of a node about its deployments: how a start goes, how they are, and to stop."""

import json
import shutil
import time
from pathlib import Path
from typing import Any, TypedDict

from .. import files, records
from ..command import run
from ..findings import Finding, finding
from ..host import units
from ..job_progress import size_text
from ..supervisor import lmstudio, resources
from ..waiting import wait_until
from . import engine_unit, probe, states
from . import spec as specs
from .api import Api, ApiError

# At boot a head waits for its workers for ever, but a person should be told.
PEER_SECONDS = 60
MEMORY_SECONDS = 60
STOP_SECONDS = 300


class Status(TypedDict):
    name: str
    node: str
    engine: str
    # head, worker, or empty for a whole copy.
    role: str
    state: str
    detail: str
    port: int
    transport: str
    findings: list[Finding]


def _unit(name: str) -> dict[str, str]:
    shown = run("systemctl", "show", "--property=ActiveState,SubState,InvocationID", engine_unit.name_of(name)).stdout
    return dict(line.partition("=")[::2] for line in shown.splitlines())


def _current(name: str) -> tuple[states.State, bool]:
    """The state, if it is of this run of the unit, and whether that run has ended."""
    unit = _unit(name)
    state = states.read(name)
    is_current = state.get("invocation") == unit.get("InvocationID")
    has_ended = unit.get("ActiveState") in ("inactive", "failed") or unit.get("SubState") == "auto-restart"
    return state if is_current else {}, has_ended


def _outcome(node: str, name: str, waited: float) -> dict[str, Any] | None:
    state, has_ended = _current(name)
    is_overdue = state.get("findings") and min(waited, time.time() - state.get("since", 0)) > PEER_SECONDS
    if state.get("state") == "failed" or (state.get("state") == "waiting" and is_overdue):
        return {"findings": state["findings"]}
    if has_ended:
        unit = engine_unit.name_of(name)
        cure = engine_unit.log_hint(name)
        return {"findings": [finding("engine_not_running", node, units.log_tail(unit), f"{unit} runs", cure=cure)]}
    if state.get("state") == "ready":
        return {key: state.get(key) for key in ("findings", "transport", "cache_tokens")}
    return None


def follow_start(node: str, name: str, last_stage: str, waited: float, seconds: float) -> dict[str, Any]:
    """Returns its outcome, or its stage once that has moved on."""
    began = time.monotonic()

    def has_news() -> bool:
        moved = _current(name)[0].get("stage", last_stage) != last_stage
        return _outcome(node, name, waited) is not None or (moved and time.monotonic() - began > seconds / 10)

    wait_until(has_news, seconds, interval=0.5)
    return _outcome(node, name, waited) or {"stage": _current(name)[0].get("stage") or "starting"}


def _task_in_ollama(api: Api, name: str) -> str:
    try:
        return "chat" if "completion" in api.call("POST", "/api/show", {"model": name})["capabilities"] else "embedding"
    except (ApiError, KeyError):
        return "chat"


def _ask(node: str, name: str, record: dict[str, Any], seconds: float) -> probe.Answer:
    api, asked = Api(record["port"], seconds), record.get("probe", {})
    return probe.ask(api, node, name, record.get("task") or _task_in_ollama(api, name), **asked)


def status(node: str, name: str, seconds: float) -> Status:
    known = records.read_all()
    record, (state, has_ended) = known.get(f"deployment-{name}", {}), _current(name)
    is_supervised, role = specs.path_of(name).exists() and record.get("engine") != "ollama", role_of(node, name)
    report = Status(
        name=name,
        node=node,
        engine=record.get("engine", ""),
        role=role,
        state=state.get("state", "starting") if is_supervised else "ready",
        detail=state.get("stage", ""),
        port=record.get("port", 0),
        transport=state.get("transport", {}).get(node, ""),
        findings=state.get("findings", []),
    )
    unit = engine_unit.name_of(name)
    if has_ended and not units.read(unit)[unit]["enabled"]:
        is_held = states.hold_name(name) in known
        report |= {"state": "stopped", "detail": "until `sparkrig start`" * is_held, "findings": []}
    elif has_ended and report["state"] != "failed":
        ended = finding("engine_not_running", node, f"{unit} has ended, or was stopped by hand", "it runs")
        report |= {"state": "stopped", "detail": "", "findings": [ended]}
    elif report["state"] == "ready" and role != "worker" and record:
        answer = _ask(node, name, record, seconds)
        report["findings"] += answer["findings"]
        report |= (
            {"state": "not answering"} if answer["findings"] else {"detail": f"answered {answer['answer'][:60]!r}"}
        )
    return report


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


def hold(name: str) -> bool:
    """Before any rank stops, so that an interrupted stop is not undone at boot."""
    path = Path(records.path_of(states.hold_name(name)))
    is_new = not path.exists()
    files.write_atomically(path, records.text_of({"available_bytes": resources.available_bytes(), **_taken(name)}))
    run("systemctl", "disable", engine_unit.name_of(name))
    return is_new


def _taken(name: str) -> dict[str, int]:
    state, has_ended = _current(name)
    return {"taken_bytes": state.get("taken_bytes", 0) if state.get("state") == "ready" and not has_ended else 0}


def release(name: str) -> bool:
    path = Path(records.path_of(states.hold_name(name)))
    was_held = path.exists()
    path.unlink(missing_ok=True)
    return was_held


def forget(name: str) -> None:
    """What the node itself wrote for a deployment that has been removed."""
    for record in (states.hold_name(name), states.record_name(name)):
        Path(records.path_of(record)).unlink(missing_ok=True)
    shutil.rmtree(lmstudio.HOMES / name, ignore_errors=True)
    run("systemctl", "reset-failed", engine_unit.name_of(name))


def role_of(node: str, name: str) -> str:
    record = records.read_all().get(f"deployment-{name}", {})
    return ("head" if record["nodes"][0] == node else "worker") if record.get("layout") == "split" else ""


def stop(node: str, name: str) -> tuple[bool, list[Finding]]:
    """For a deployment that is held."""
    unit, held = engine_unit.name_of(name), records.read_all()[states.hold_name(name)]
    was_running = not _current(name)[1]
    if not (outcome := run("systemctl", "stop", unit, timeout=STOP_SECONDS)).ok:
        return was_running, [finding("stop_failed", node, outcome.complaint, f"{unit} stops")]
    run("systemctl", "reset-failed", unit)
    return was_running, _wait_for_memory(node, name, held["available_bytes"], held["taken_bytes"])


def read_log(name: str, cursor: str, count: int) -> tuple[list[list[Any]], str]:
    """Lines with their times, and where to go on from."""
    span = f"--after-cursor={cursor}" if cursor else f"--lines={count}"
    shown = run("journalctl", f"--unit={engine_unit.name_of(name)}", span, "--output=json", "--all", timeout=120)
    lines: list[list[Any]] = [] if shown.ok else [[time.time(), f"sparkrig: the log cannot be read: {shown.complaint}"]]
    for entry in map(json.loads, shown.stdout.splitlines()):
        # A line with colours or stray bytes comes as a list of numbers.
        said = entry.get("MESSAGE") or ""
        text = said if isinstance(said, str) else bytes(said).decode(errors="replace")
        lines.append([int(entry["__REALTIME_TIMESTAMP"]) / 1e6, text])
        cursor = entry["__CURSOR"]
    return lines, cursor
