"""How a node is at this moment, cheaply enough to ask every few seconds. No model is asked anything."""

from typing import TypedDict

from . import disks, gateway, gateway_routes, own_units, records
from .command import run
from .host import system, units
from .serving import engine_unit, holdings, states, status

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
    # Whether the gateway, or the relay to it, passes requests on. It is None on a node that has neither.
    is_gateway_up: bool | None
    # On the gateway's node: for each deployment, whether the gateway holds each replica to be up.
    routes: dict[str, dict[str, bool]]
    # Files that cannot be read, units that would not start at boot, and disks that are nearly full.
    troubles: list[str]


def _gpu() -> dict[str, float]:
    shown = run(
        "nvidia-smi", f"--query-gpu={','.join(GPU_FIELDS.values())}", "--format=csv,noheader,nounits", timeout=5
    )
    figures = zip(GPU_FIELDS, shown.stdout.partition("\n")[0].split(", "), strict=False) if shown.ok else ()
    return {name: float(figure) for name, figure in figures if figure.replace(".", "", 1).isdecimal()}


def _rank(name: str) -> Rank:
    state, has_ended = status.current(name)
    if holdings.is_bare_ollama(name):
        running = "ready"
    else:
        running = state.get("state", "unknown" if states.record_name(name) in records.damaged() else "starting")
    return Rank(
        name=name,
        engine=records.read(states.placement_name(name)).get("engine", ""),
        role=holdings.role(name),
        port=holdings.port(name),
        state="stopped" if has_ended and running != "failed" else running,
        stage=state.get("stage", ""),
        restarts=state.get("restarts", 0),
    )


def _troubles(node: str, own: own_units.Units) -> list[str]:
    told = [f"{name} would not start at boot" for name, unit in own.items() if unit["active"] and not unit["enabled"]]
    told += [f"the record {name} is damaged" for name in records.damaged()]
    return told + [f"only {found['measured']}" for found in disks.nearly_full(node)]


def read(node: str) -> Vitals:
    memory, names = system.read_memory(), sorted(engine_unit.installed_deployments())
    of_gateway = [unit for unit in gateway.UNITS.values() if (units.FOLDER / unit).exists()]
    installed = [*of_gateway, *map(engine_unit.name_of, names)]
    own = units.read(*installed) if installed else {}
    return Vitals(
        available_bytes=1024 * memory["MemAvailable"],
        total_bytes=1024 * memory["MemTotal"],
        gpu=_gpu(),
        ranks=[_rank(name) for name in names],
        is_gateway_up=not own_units.gateway_down(node, own) if of_gateway else None,
        routes=gateway_routes.read() if gateway.is_here() else {},
        troubles=_troubles(node, own),
    )
