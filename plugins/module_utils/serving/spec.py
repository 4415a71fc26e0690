"""What the plan tells a node's supervisor about one rank of a deployment."""

import contextlib
import json
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict, cast

from .. import files

FOLDER = Path("/etc/sparkrig/deployments")
RUNTIME = files.RUNTIME / "deployments"
# Where a container sees its rank's private folder.
INSIDE = "/run/sparkrig"
# How many ports a split has for its ranks' own use. Ray takes one for each worker process.
LINK_PORTS = 200
NODE_PROGRAM = files.PROGRAMS / "bin/sparkrig-node"


class ShareOfFree(TypedDict):
    """A flag that takes a share of what is free at the start, and so is added only then."""

    flag: str
    size: int


class Process(TypedDict):
    # Empty for LM Studio and Ollama, which have no container.
    image: str
    # The image itself decides that, at each start. The key stays because a spec's id depends on it.
    keeps_entrypoint: bool
    docker_options: list[str]
    # Bash, which runs before the command and in its shell.
    prelude: str
    command: list[str]
    share_of_free: ShareOfFree | None
    environment: dict[str, str]
    files: dict[str, str]
    # What the head makes anew for each start, and gives to every rank.
    secret: Literal["", "token", "ssh_key"]


class InOllama(TypedDict):
    source: str
    revision: str
    # The model's name in Ollama's store, which changes with its files.
    stored: str
    store: str
    # 0: read from the model.
    context: int


class Peer(TypedDict):
    node: str
    address: str


class GateStep(TypedDict):
    node: str
    tool: str
    arguments: dict[str, Any]


class Gate(TypedDict):
    # The steps of a phase run at once.
    before: list[list[GateStep]]
    sending: list[list[GateStep]]
    after: list[GateStep]
    seconds: float


class Healing(TypedDict):
    """Each is the role variable serving_KEY, which describes it."""

    probe_interval: float
    hang_timeout: float
    busy_timeout: float
    peer_timeout: float
    restart_budget: int
    restart_delay: float
    stable_after: float
    memory_floor_gib: float
    allow_reboot: bool


# For a spec of a release that had none.
DEFAULT_HEALING = Healing(
    probe_interval=30,
    hang_timeout=75,
    busy_timeout=1800,
    peer_timeout=10,
    restart_budget=5,
    restart_delay=30,
    stable_after=1800,
    memory_floor_gib=2,
    allow_reboot=False,
)


class Checks(TypedDict):
    """A change to these restarts nothing."""

    gate: Gate | None
    prompt: str
    expect: str
    start_seconds: float
    answer_seconds: float
    waived: list[str]
    # For an engine that would serve with less, and only warn.
    least_cache_tokens: int
    # Metrics of which one moves at every step of the engine.
    counters: list[str]
    healing: Healing
    # For Ollama: the longest silence of a pull, an import or a load, and the memory to leave beside the weights.
    load_seconds: NotRequired[float]
    reserve_gib: NotRequired[float]


class Spec(TypedDict):
    format: int
    # The same on all ranks.
    id: str
    name: str
    node: str
    # In rank order; the first is the head.
    ranks: list[Peer]
    service_user: str
    # Empty until Ollama has read it from the model.
    task: str
    port: int
    ready_path: str
    exposed: bool
    model_folder: str
    memory_bytes: int
    # Beside `port`, for the ranks' own use: the first and the last.
    link_ports: list[int]
    # Interface and address from which a peer may connect.
    admitted: list[list[str]]
    # What NCCL must say that it uses. Empty if there is no NCCL to ask.
    network: str
    devices: list[str]
    gpu: bool
    process: Process
    ollama: NotRequired[InOllama]
    checks: Checks


def path_of(name: str) -> Path:
    return FOLDER / f"{name}.json"


def parse(text: str) -> Spec:
    spec = json.loads(text)
    spec["checks"] = {"counters": [], **spec["checks"], "healing": DEFAULT_HEALING | spec["checks"].get("healing", {})}
    return cast(Spec, spec)


def read(name: str) -> Spec:
    return parse(path_of(name).read_text())


def refresh_checks(spec: Spec) -> None:
    """Limits and waivers take effect at once. A new probe does not: a mistake in it would end a healthy engine."""
    with contextlib.suppress(OSError, ValueError, LookupError):
        now = read(spec["name"])["checks"]
        spec["checks"].update(
            {"healing": now["healing"], "waived": now["waived"], "start_seconds": now["start_seconds"]}
        )


def program_version() -> int:
    return NODE_PROGRAM.stat().st_mtime_ns


def model_inside(name: str) -> str:
    """trtllm-serve names a model after its folder."""
    return f"/models/{name}"


def peers_of(spec: Spec) -> list[Peer]:
    return [rank for rank in spec["ranks"] if rank["node"] != spec["node"]]
