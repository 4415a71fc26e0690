"""What the plan asks of every engine."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypedDict

from ..values import BadValueError

# Keys of a declaration that only some engines can honour.
ENGINE_KEYS = (
    "preset",
    "revision",
    "image",
    "backend",
    "tensor_parallel",
    "pipeline_parallel",
    "kv_dtype",
    "memory_gib",
    "args",
)


class Deployment(TypedDict):
    name: str
    engine: str
    model: str
    nodes: list[str]
    layout: str
    state: str
    # None: read from the model.
    task: str | None
    context: int | None
    concurrency: int
    # 0 until the plan has chosen one.
    port: int
    expose: bool
    probe: dict[str, str]


class Launch(TypedDict):
    command: list[str]
    environment: dict[str, str]


class Engine(Protocol):
    usual_port: int

    def objections(self, declared: Mapping[str, Any]) -> dict[str, BadValueError]:
        """Why it cannot honour a declaration, by key."""

    def clashes(self, deployments: Sequence[Deployment]) -> dict[str, BadValueError]:
        """Why its deployments cannot stand side by side, by name."""

    def launch(self, deployment: Deployment, settings: Mapping[str, Any]) -> Launch:
        """`settings` come from the engine's role."""
