"""How a node is at this moment, cheaply enough to ask every few seconds. No model is asked anything."""

from typing import TypedDict

from . import records
from .command import run
from .host import system
from .serving import engine_unit, states, status

GPU_FIELDS = {
    "celsius": "temperature.gpu",
    "watts": "power.draw",
    "megahertz": "clocks.sm",
    "percent": "utilization.gpu",
}


class Rank(TypedDict):
    name: str
    engine: str
    role: str
    port: int
    state: str
    stage: str
    restarts: int


class Vitals(TypedDict):
    available_bytes: int
    total_bytes: int
    # What the GPU reports, of GPU_FIELDS.
    gpu: dict[str, float]
    ranks: list[Rank]


def _gpu() -> dict[str, float]:
    shown = run(
        "nvidia-smi", f"--query-gpu={','.join(GPU_FIELDS.values())}", "--format=csv,noheader,nounits", timeout=5
    )
    figures = zip(GPU_FIELDS, shown.stdout.partition("\n")[0].split(", "), strict=False) if shown.ok else ()
    return {name: float(figure) for name, figure in figures if figure.replace(".", "", 1).isdecimal()}


def _rank(node: str, name: str) -> Rank:
    record, (state, has_ended) = records.read(states.placement_name(name)), status.current(name)
    running = "ready" if status.is_bare_ollama(name, record) else state.get("state", "starting")
    return Rank(
        name=name,
        engine=record.get("engine", ""),
        role=states.role_in(record, node),
        port=record.get("port", 0),
        state="stopped" if has_ended and running != "failed" else running,
        stage=state.get("stage", ""),
        restarts=state.get("restarts", 0),
    )


def read(node: str) -> Vitals:
    memory = system.read_memory()
    return Vitals(
        available_bytes=1024 * memory["MemAvailable"],
        total_bytes=1024 * memory["MemTotal"],
        gpu=_gpu(),
        ranks=[_rank(node, name) for name in sorted(engine_unit.installed_deployments())],
    )
