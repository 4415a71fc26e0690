"""How a deployment is on this node, as the controller is told."""

import time
from contextlib import suppress
from typing import Any, TypedDict

from .. import records
from ..findings import Finding, faults, finding, waive
from ..host import units
from ..supervisor import incidents
from . import engine_unit, last_good, ollama, probe, states
from . import spec as specs
from .api import Api, ApiError

INCIDENT_DAYS = 7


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


def current(name: str) -> tuple[states.State, bool]:
    """The state, if it is of this run of the unit, and whether that run has ended."""
    invocation, has_ended = units.read_run(engine_unit.name_of(name))
    state = states.read(name)
    return state if state.get("invocation") == invocation else {}, has_ended


def is_bare_ollama(name: str, record: dict[str, Any]) -> bool:
    """A release before 0.8 started it with no supervisor, and any spec there is of an earlier engine."""
    return record.get("engine") == "ollama" and not (specs.path_of(name).exists() and "ollama" in specs.read(name))


def _ask(node: str, name: str, record: dict[str, Any], seconds: float) -> probe.Answer:
    api, asked = Api(record["port"], seconds), record.get("probe", {})
    return probe.ask(api, node, name, record.get("task") or ollama.task_of(api, name), **asked)


def _as_it_runs(name: str, record: dict[str, Any], state: states.State) -> dict[str, Any]:
    """The record is of what is declared."""
    spec = last_good.with_id(name, state.get("spec", ""))
    if spec["id"] == specs.read(name)["id"]:
        return record
    asked = {"prompt": spec["checks"]["prompt"], "expect": spec["checks"]["expect"]}
    return record | {"port": spec["port"], "task": spec["task"], "probe": asked}


def _history(node: str, name: str, state: states.State) -> list[Finding]:
    found: list[Finding] = [
        {
            **one,
            "severity": "warning",
            "measured": "in the last change, " * (one["name"] != "rolled_back") + one["measured"],
        }
        for one in last_good.rejection_of(specs.read(name))
    ]
    found += states.outdated(node, name, state)
    incident = state.get("incident")
    if incident and time.time() - incident["time"] < INCIDENT_DAYS * 86400:
        when, cause = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(incident["time"])), incident["findings"][0]
        measured = f"{when}: {cause['name']} on {cause['node']}: {cause['measured']}"
        cure = f"Each rank's log of that time is in {incidents.FOLDER / name} on its node."
        interrupted = finding("service_interrupted", node, measured, f"{name} keeps serving", cure=cure)
        # Between a failure and the next start there is no other fault to show that it does not serve.
        is_untold = state.get("state") in ("waiting", "starting") and not faults(state.get("findings", []))
        found.append({**interrupted, "severity": "fault"} if is_untold else interrupted)
    return found


def _with_placement(name: str, state: states.State, found: list[Finding], seconds: float) -> list[Finding]:
    """Ollama places its model anew whenever it loads it."""
    spec = last_good.with_id(name, state.get("spec", ""))
    with suppress(ApiError):
        if "ollama" in spec and spec["gpu"]:
            placed = waive(ollama.Model.of(spec, seconds).off_the_gpu(), specs.read(name)["checks"]["waived"])
            return [one for one in found if one["name"] != "model_on_cpu"] + placed
    return found


def read(node: str, name: str, seconds: float) -> Status:
    record, (state, has_ended) = records.read(states.placement_name(name)), current(name)
    is_bare, role = is_bare_ollama(name, record), states.role_in(record, node)
    is_supervised = specs.path_of(name).exists() and not is_bare
    record = _as_it_runs(name, record, state) if is_supervised and record else record
    history = _history(node, name, state) if is_supervised else [states.unwatched(node, name)] * is_bare
    report = Status(
        name=name,
        node=node,
        engine=record.get("engine", ""),
        role=role,
        state=state.get("state", "starting") if is_supervised else "ready",
        detail=state.get("stage", ""),
        port=record.get("port", 0),
        transport=state.get("transport", {}).get(node, ""),
        findings=state.get("findings", []) + history,
    )
    unit = engine_unit.name_of(name)
    if has_ended and not units.read(unit)[unit]["enabled"]:
        is_held = bool(records.read(states.hold_name(name)))
        report |= {"state": "stopped", "detail": "until `sparkrig start`" * is_held, "findings": []}
    elif has_ended and report["state"] != "failed":
        ended = finding("engine_not_running", node, f"{unit} has ended, or was stopped by hand", "it runs")
        report |= {"state": "stopped", "detail": "", "findings": [ended]}
    elif report["state"] == "ready" and role != "worker" and record:
        answer = _ask(node, name, record, seconds)
        if is_supervised:
            report["findings"] = _with_placement(name, state, report["findings"], seconds)
        report["findings"] += answer["findings"]
        report |= (
            {"state": "not answering"} if answer["findings"] else {"detail": f"answered {answer['answer'][:60]!r}"}
        )
    return report
