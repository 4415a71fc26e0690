"""Puts together what the nodes say of their deployments, for `status`, `logs`, `stop` and `start`."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ..module_utils.findings import Finding, faults, finding
from ..module_utils.serving.status import Status
from ..module_utils.vitals import Vitals
from .deployments import entries_of


class LogLine(TypedDict):
    time: float
    node: str
    name: str
    text: str


def log_lines(by_node: Mapping[str, Sequence[Sequence[Any]]]) -> list[LogLine]:
    lines = (
        LogLine(time=when, node=node, name=name, text=text) for node, own in by_node.items() for when, name, text in own
    )
    return sorted(lines, key=lambda line: line["time"])


def describe_line(line: LogLine) -> str:
    return f"{time.strftime('%H:%M:%S', time.localtime(line['time']))} {line['node']} {line['name']} | {line['text']}"


def _declared_states(declared: Any) -> dict[str, Any]:
    """This needs no plan, so `declared` may be anything."""
    entries = entries_of(declared)
    named = entries.items() if isinstance(entries, dict) else ()
    states = {name: (one.get("state") or "started") if isinstance(one, dict) else None for name, one in named}
    return {str(name): state and str(state).strip().lower() for name, state in states.items()}


def disagreements(declared: Any, statuses: Sequence[Status]) -> list[Finding]:
    """Between whether a deployment runs and whether it is declared to."""
    wanted, found = _declared_states(declared), []
    for one in statuses:
        name, state = one["name"], wanted.get(one["name"], "absent")
        if one["state"] == "stopped" and state == "started" and not (one["detail"] or faults(one["findings"])):
            measured, cure = f"{name} is stopped, and not by `sparkrig stop`", f"Run `sparkrig start {name}`."
            found.append(finding("engine_not_running", one["node"], measured, "it runs, as declared", cure=cure))
        elif one["state"] != "stopped" and state in ("stopped", "absent"):
            expected = "it is stopped" if state == "stopped" else "it is removed"
            found.append(finding("deployment_unwanted", "", name, expected))
    return found


def never_started(declared: Any, installed: Sequence[str], only: Sequence[str]) -> list[Finding]:
    wanted = (name for name, state in _declared_states(declared).items() if state == "started")
    return [
        finding("engine_not_running", "", f"{name} is declared, and on no node", "it runs", cure="Run `sparkrig up`.")
        for name in wanted
        if name not in installed and name in (only or [name])
    ]


def describe_statuses(statuses: Sequence[Status]) -> str:
    rows = [("Deployment", "Engine", "Node", "Port", "State", "")]
    for one in statuses:
        node = f"{one['node']} ({one['role']})" if one["role"] else one["node"]
        port, detail = "" if one["role"] == "worker" else str(one["port"]), (one["detail"], one["transport"])
        rows.append((one["name"], one["engine"], node, port, one["state"], "; ".join(filter(None, detail))))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(table) if statuses else "No node has a deployment."


def _describe_gateway(seen: Vitals) -> list[str]:
    if seen["is_gateway_up"] is False:
        return ["GATEWAY DOWN"]
    if not seen["routes"]:
        return []
    told = []
    for name, replicas in seen["routes"].items():
        if down := [label for label, is_up in replicas.items() if not is_up]:
            told.append(f"gateway: no way to {name} on {', '.join(down)}")
    ready = (one["name"] for one in seen["ranks"] if one["state"] == "ready")
    return told + [f"gateway: lacks {name}" for name in ready if name not in seen["routes"]]


def describe_vitals(seen: Vitals) -> str:
    """Three columns, with a bar between."""
    units = {"percent": "%", "celsius": " °C", "watts": " W", "megahertz": " MHz"}
    gpu = ", ".join(f"{seen['gpu'][key]:.0f}{unit}" for key, unit in units.items() if key in seen["gpu"])
    told = [f"{one['name']}: {one['stage'] or one['state']}" for one in seen["ranks"]]
    ranks = "; ".join([*told, *_describe_gateway(seen), *seen["troubles"]])
    return f"{seen['available_bytes'] / 2**30:.1f} of {seen['total_bytes'] / 2**30:.0f} GiB | {gpu} | {ranks}"
