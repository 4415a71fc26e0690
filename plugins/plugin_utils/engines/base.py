"""What the plan asks of every engine, and what it tells one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypedDict

from ...module_utils.node_facts import NodeFacts
from ..values import BadValueError
from .flags import Owned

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
    "mounts",
    "options",
    "build",
)


class Deployment(TypedDict):
    name: str
    engine: str
    model: str
    # Empty: the one that was chosen first.
    revision: str
    # In the order of their machines' ids. The first is a split's head.
    nodes: list[str]
    # Their MACs by those ids, once the plan is made.
    machines: dict[str, str]
    # Empty until the model's size is known.
    layout: str
    state: str
    # None: read from the model.
    task: str | None
    context: int | None
    concurrency: int
    # 0 until the plan has chosen them. The second is the first of a block for the ranks' own use.
    port: int
    link_port: int
    expose: bool
    probe: dict[str, str]
    preset: str
    image: str
    backend: str
    # 0: chosen by the model's shape.
    tensor_parallel: int
    pipeline_parallel: int
    kv_dtype: str
    # 0: what the model needs.
    memory_gib: float
    args: list[str]
    mounts: list[str]
    options: dict[str, Any]
    build: bool


class Sizing(TypedDict):
    """How a deployment is to run, once its model is known. Sizes are those of one rank."""

    layout: str
    task: str
    family: str
    context: int
    # 0 if it is not known.
    max_context: int
    tensor_parallel: int
    pipeline_parallel: int
    weights_bytes: int
    kv_bytes: int
    overhead_bytes: int
    # What `kv_bytes` holds. 0 for an unknown architecture, where it is only an allowance.
    cache_tokens: int
    # What a layer with a window holds of them; 0 if there is none.
    window_tokens: int
    # Some layers keep a state for each request.
    has_state: bool


def total_bytes(sizing: Sizing) -> int:
    return sizing["weights_bytes"] + sizing["kv_bytes"] + sizing["overhead_bytes"]


class Engine(ABC):
    title: str
    usual_port: int
    can_split = False
    # The memory that it takes beside weights and cache.
    overhead_bytes: int
    # How many copies of a recurrent state it keeps for each request.
    state_copies = 1
    packages: tuple[str, ...] = ()
    honoured_keys: tuple[str, ...] = ()
    # What to do in place of a key that it cannot honour.
    alternatives: ClassVar[Mapping[str, str]] = {}
    owned_flags: ClassVar[Mapping[str, Owned]] = {}
    # Variables that the plan sets, with what to use instead.
    owned_variables: ClassVar[Mapping[str, str]] = {}

    @abstractmethod
    def source(self, deployment: Deployment) -> str:
        """Its model, as the model store names it."""

    def needs_store(self, deployment: Deployment, facts: NodeFacts) -> bool:
        """Whether the model must be brought to this node, or is there already as the engine wants it."""
        return True

    def objections(self, declared: Mapping[str, Any]) -> dict[str, BadValueError]:
        """Why it cannot honour a declaration, by key."""
        found = {
            key: BadValueError(
                f"{self.title} cannot honour this key", "no such key", self.alternatives.get(key, "Remove it.")
            )
            for key in ENGINE_KEYS
            if key in declared and key not in self.honoured_keys
        }
        if declared.get("layout") == "split" and not self.can_split:
            cure = "vllm, sglang and tensorrt_llm can."
            found["layout"] = BadValueError(f"{self.title} cannot split a model across nodes", "replicas", cure)
        for name in self.owned_variables.keys() & declared.get("env", ()):
            found[f"env.{name}"] = BadValueError("the plan sets this", "no such entry", self.owned_variables[name])
        return found

    def clashes(self, deployments: Sequence[Deployment]) -> dict[str, BadValueError]:
        """Why its deployments cannot stand side by side, by name."""
        return {}

    def misfit(self, deployment: Deployment, sizing: Sizing, is_gguf: bool) -> BadValueError | None:
        """Why it cannot serve this model."""
        return None
