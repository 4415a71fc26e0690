"""How a deployment is on this node, as the controller is told."""

import time
from contextlib import suppress
from typing import TypedDict

from .. import own_units, records
from ..findings import Finding, faults, finding, waive
from ..host import units
from ..supervisor import incidents
from . import damage, engine_unit, holdings, last_good, ollama, ollama_truncation, questions, states
from .api import Api, ApiError
from .spec import Spec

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


class Member(TypedDict):
    """A rank's place in its deployment, by the names that its nodes had when it was written."""

    node: str
    ranks: list[str]
    # How many whole copies there should be. It is 0 for a split.
    replicas: int


def current(name: str) -> tuple[states.State, bool]:
    """The state, if it is of this run of the unit, and whether that run has ended."""
    invocation, has_ended = units.read_run(engine_unit.name_of(name))
    state = states.read(name)
    return state if state.get("invocation") == invocation else {}, has_ended


def member(name: str) -> Member | None:
    spec, record = holdings.running_spec(name), records.read(states.placement_name(name))
    if spec is None:
        return None
    replicas = len(record["nodes"]) if record.get("layout") == "replicas" else 0
    return Member(node=spec["node"], ranks=[rank["node"] for rank in spec["ranks"]], replicas=replicas)


def _history(node: str, name: str, state: states.State) -> list[Finding]:
    declared = holdings.declared_spec(name)
    found: list[Finding] = [
        {
            **one,
            "severity": "warning",
            "measured": "in the last change, " * (one["name"] != "rolled_back") + one["measured"],
        }
        for one in (last_good.rejection_of(declared) if declared else [])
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


def _with_placement(node: str, spec: Spec, found: list[Finding], seconds: float) -> list[Finding]:
    """Ollama places its model anew whenever it loads it, and only a loaded model shows where it landed."""
    with suppress(ApiError):
        if not Api(spec["port"], seconds).call("GET", "/api/ps").get("models"):
            questions.ask_engine(questions.for_deployment(node, spec["name"], seconds), seconds)
        waived = (holdings.declared_spec(spec["name"]) or spec)["checks"]["waived"]
        placed = waive(ollama.Model.of(spec, seconds).off_the_gpu(), waived)
        return [one for one in found if one["name"] != "model_on_cpu"] + placed
    return found


def read(node: str, name: str, seconds: float) -> Status:
    """Whether a replica that is ready also answers is asked afterwards, through the gateway."""
    unit, (state, has_ended) = engine_unit.name_of(name), current(name)
    is_bare, is_enabled = holdings.is_bare_ollama(name), units.read(unit)[unit]["enabled"]
    spec = holdings.running_spec(name)
    report = Status(
        name=name,
        node=node,
        engine=records.read(states.placement_name(name)).get("engine", ""),
        role=holdings.role(name),
        state="ready" if is_bare else state.get("state", "starting"),
        detail=state.get("stage", ""),
        port=holdings.port(name),
        transport=state.get("transport", {}).get(spec["node"], "") if spec else "",
        findings=[],
    )
    is_held = states.is_held(name)
    # A stop leaves the unit inactive. One that has failed, or is about to be restarted, was meant to run.
    if has_ended and not is_enabled and (is_held or units.ask("is-active", unit).strip() == "inactive"):
        return {**report, "state": "stopped", "detail": "until `sparkrig start`" if is_held else ""}
    if is_bare:
        damaged, report["findings"] = [], [states.unwatched(node, name)]
    else:
        damaged = damage.of_deployment(node, name, is_running=not has_ended)
        report["findings"] = state.get("findings", []) + _history(node, name, state)
    if has_ended and report["state"] != "failed":
        ended = finding("engine_not_running", node, f"{unit} has ended, or was stopped by hand", "it runs")
        report |= {"state": "stopped", "detail": "", "findings": [ended]}
    elif damaged and not state:
        report["state"] = "unknown"
    elif report["state"] == "ready" and spec and "ollama" in spec:
        if spec["gpu"]:
            report["findings"] = _with_placement(node, spec, report["findings"], seconds)
        report["findings"] += ollama_truncation.findings(node, name)
    report["findings"] += damaged
    if not is_enabled:
        cure = f"Run `sparkrig up`, or `sparkrig stop {name}` if it is meant to stop."
        report["findings"].append(own_units.not_enabled(node, unit, cure))
    return report
