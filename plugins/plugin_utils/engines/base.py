"""What the plan asks of every engine."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypedDict

from ...module_utils.node_facts import NodeFacts
from ..values import BadValueError

# Keys of a declaration that only some engines can honour.
ENGINE_KEYS = (
    "preset",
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
    # Empty: the one that was chosen first.
    revision: str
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
    can_split: bool
    # The memory that it takes beside weights and cache.
    overhead_bytes: int

    def source(self, deployment: Deployment) -> str:
        """Its model, as the model store names it."""

    def needs_store(self, deployment: Deployment, facts: NodeFacts) -> bool:
        """Whether the model must be brought to this node, or is there already as the engine wants it."""

    def objections(self, declared: Mapping[str, Any]) -> dict[str, BadValueError]:
        """Why it cannot honour a declaration, by key."""

    def clashes(self, deployments: Sequence[Deployment]) -> dict[str, BadValueError]:
        """Why its deployments cannot stand side by side, by name."""

    def launch(self, deployment: Deployment, settings: Mapping[str, Any]) -> Launch:
        """`settings` come from the engine's role."""
