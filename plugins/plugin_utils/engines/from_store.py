"""An engine that serves straight from the model store: all but Ollama, which has a store of its own."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from ...module_utils import files
from ...module_utils.models import sources
from ...module_utils.serving.spec import Process
from ...module_utils.supervisor.artifacts import Artifact, Download
from ..values import BadValueError
from .base import Deployment, Engine, Sizing

LOOPBACK = "127.0.0.1"


class Provision(TypedDict):
    """What the role models has made ready for a deployment."""

    sizing: Sizing
    store: str
    model_folder: str
    # By its content, so that it is the same on every node.
    image: str


@dataclass(frozen=True, kw_only=True)
class Rank:
    """All that an engine is told of one process."""

    deployment: Deployment
    provision: Provision
    # The variables of the engines' roles.
    settings: Mapping[str, Any]
    number: int
    # Of every rank on the link, the head's first; and the subnets that they lie in.
    addresses: list[str]
    subnets: list[str]
    # NCCL's variables, and their like.
    network: dict[str, str]
    gpu: bool
    rdma: bool
    architecture: str
    # The least that any of its ranks' nodes has.
    node_memory_bytes: int

    @property
    def sizing(self) -> Sizing:
        return self.provision["sizing"]

    @property
    def is_split(self) -> bool:
        return len(self.addresses) > 1

    @property
    def address(self) -> str:
        return self.addresses[self.number]

    @property
    def is_exposed(self) -> bool:
        return self.deployment["expose"] and not self.number

    @property
    def api_address(self) -> str:
        return "0.0.0.0" if self.is_exposed else LOOPBACK


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def bare_process(image: str, command: list[str]) -> Process:
    return Process(
        image=image,
        keeps_entrypoint=False,
        docker_options=[],
        prelude="",
        command=command,
        share_of_free=None,
        environment={},
        files={},
        secret="",
    )


def downloaded(what: str, kind: str, downloads: dict[str, Download]) -> Artifact:
    """Named by its checksums, so that another mirror changes nothing."""
    place = files.PROGRAMS / kind / digest_of({name: one["checksum"] for name, one in downloads.items()})
    return Artifact(
        what=what, place=str(place), process=None, deployment="", model_folder="", memory_bytes=0, downloads=downloads
    )


class FromStore(Engine):
    ready_path = "/health"
    may_shrink_cache = False
    # Metrics of which one moves at every step, in a long prompt too.
    counters: tuple[str, ...] = ()

    def source(self, deployment: Deployment) -> str:
        return sources.read(deployment["model"])

    def objections(self, declared: Mapping[str, Any]) -> dict[str, BadValueError]:
        found = super().objections(declared)
        source = sources.read(model := declared.get("model", "/"))
        if not source or sources.kind_of(source) == "library":
            cure = "That looks like a name in Ollama's library, which only the engine ollama pulls." * bool(source)
            expected = "owner/name on Hugging Face, or an absolute path on a node"
            found["model"] = BadValueError(repr(model), expected, cure)
        elif "revision" in declared and sources.kind_of(source) == "path":
            found["revision"] = BadValueError("a revision for a path", "one only for a Hugging Face model")
        return found

    @abstractmethod
    def command(self, rank: Rank) -> list[str]:
        """The engine's own command line."""

    @abstractmethod
    def process(self, rank: Rank) -> Process: ...

    def artifacts(self, rank: Rank) -> list[Artifact]:
        """What must be on its nodes beside the model and the image."""
        return []

    def flag_check(self, rank: Rank) -> Process | None:
        """It exits with 2 if the image does not take the command line."""
        return None
