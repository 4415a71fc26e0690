"""Writes what the node exporter cannot read by itself, for it to pass on. So no engine needs a port that is open."""

import contextlib
import json
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import files, gateway, records, vitals
from .serving import states
from .serving.api import Api, ApiError

FILE = Path("/run/sparkrig-metrics/sparkrig.prom")
PAUSE_SECONDS = 10
STATES = ("waiting", "starting", "ready", "failed", "stopped")
_GPU = {
    "celsius": ("temperature_celsius", 1),
    "watts": ("power_watts", 1),
    "megahertz": ("clock_hertz", 10**6),
    "percent": ("utilization_ratio", 0.01),
}
_OF_AN_ENGINE = re.compile(r"^((?:vllm|sglang):\w+)(?:\{(.*)\})? (\S+)$", re.MULTILINE)


def _labels(labels: Mapping[str, object]) -> str:
    return ",".join(f"{name}={json.dumps(str(value), ensure_ascii=False)}" for name, value in labels.items())


def _sample(name: str, value: float, **labels: object) -> str:
    return f"sparkrig_{name}{{{_labels(labels)}}} {float(value)}"


def of_engine(deployment: str, text: str) -> Iterator[str]:
    """Without their types, which two engines of different versions may state differently."""
    for name, labels, value in _OF_AN_ENGINE.findall(text):
        if not name.endswith("_created"):
            yield f"{name}{{{_labels({'deployment': deployment})}{',' * bool(labels)}{labels}}} {value}"


def of_vitals(seen: vitals.Vitals) -> Iterator[str]:
    yield from (_sample(f"gpu_{_GPU[key][0]}", value * _GPU[key][1]) for key, value in seen["gpu"].items())
    for rank in seen["ranks"]:
        yield from (
            _sample("deployment_state", rank["state"] == one, deployment=rank["name"], state=one) for one in STATES
        )
        yield _sample("deployment_restarts", rank["restarts"], deployment=rank["name"])
    if seen["is_gateway_up"] is not None:
        yield _sample("gateway_up", seen["is_gateway_up"])
    for name, replicas in seen["routes"].items():
        yield from (_sample("gateway_replica_up", up, deployment=name, server=label) for label, up in replicas.items())
    yield _sample("node_troubles", len(seen["troubles"]))


def of_gate(node: str, record: Mapping[str, Any]) -> Iterator[str]:
    if record:
        yield _sample("gate_faults", sum(found["severity"] == "fault" for found in record["findings"]))
        yield _sample("gate_timestamp_seconds", record.get("time", 0))
    for figure in (figure for figure in record.get("measurements", ()) if figure["sender"] == node):
        yield _sample(
            "gate_bits_per_second", figure["gbits"] * 10**9, **{k: figure[k] for k in ("tool", "receiver", "rail")}
        )


def _of_the_rest(seen: vitals.Vitals) -> Iterator[str]:
    for rank in seen["ranks"]:
        if incident := states.read(rank["name"]).get("incident"):
            yield _sample("deployment_incident_timestamp_seconds", incident["time"], deployment=rank["name"])
        if rank["state"] == "ready" and rank["role"] != "worker" and rank["engine"] in ("vllm", "sglang"):
            with contextlib.suppress(ApiError):
                yield from of_engine(rank["name"], Api(rank["port"], 5).text("/metrics"))
    for row in gateway.checks(gateway.SOCKETS):
        place = {"deployment": row["pxname"].removeprefix("deployment_"), "server": row["svname"]}
        yield _sample("gateway_requests_running", int(row["scur"]), **place)


def keep_writing(node: str) -> None:
    while True:
        seen = vitals.read(node)
        lines = (*of_vitals(seen), *of_gate(node, records.read("gate")), *_of_the_rest(seen))
        files.write_atomically(FILE, "".join(f"{line}\n" for line in sorted(lines)))
        time.sleep(PAUSE_SECONDS)
