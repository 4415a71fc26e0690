"""The work that the role serving is handed: by node, and in rounds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ...module_utils.findings import Finding
from ...module_utils.host.units import Unit
from ...module_utils.serving import engine_unit, states
from ...module_utils.serving.spec import Spec
from ...module_utils.supervisor.artifacts import Artifact
from .. import services
from ..engines.base import Deployment
from . import artifacts
from .specs import Facts


class Service(services.Footprint):
    deployment: Deployment
    spec: Spec
    record: str


class Stop(TypedDict):
    name: str
    unit: str
    # Whether it is to start again, at boot too.
    enabled: bool


class NodeWork(TypedDict):
    services: list[Service]
    # Ollamas from before 0.8, whose files stay as they are.
    only_asked: list[Service]
    packages: list[str]
    needs_account: bool
    needs_program: bool
    stops: list[Stop]
    starts: list[str]
    # The deployments whose failed settings get another try.
    retries: list[str]
    # The deployments that this node leads, and that are not known to be ready.
    awaited: list[str]


class Work(TypedDict):
    nodes: dict[str, NodeWork]
    # Replicas that are serving change one at a time, each once those before it answer.
    later: list[dict[str, NodeWork]]
    artifacts: list[artifacts.Order]
    findings: list[Finding]


def _no_work() -> NodeWork:
    return NodeWork(
        services=[],
        only_asked=[],
        packages=[],
        needs_account=False,
        needs_program=False,
        stops=[],
        starts=[],
        retries=[],
        awaited=[],
    )


class Agenda:
    """Work, while it is being put together."""

    def __init__(self, facts: Facts, in_play: Sequence[str]) -> None:
        self._facts, self._in_play = facts, in_play
        self.needs: list[tuple[Artifact, str]] = []
        self.findings: list[Finding] = []
        self._rounds: defaultdict[int, dict[str, NodeWork]] = defaultdict(lambda: {node: _no_work() for node in facts})

    def work(self, found: list[Finding]) -> Work:
        first, later = self._rounds[0], [self._rounds[number] for number in sorted(self._rounds) if number]
        return Work(nodes=first, later=later, artifacts=artifacts.orders(self.needs), findings=found)

    def _placement(self, name: str, node: str) -> Mapping[str, Any]:
        return self._facts[node]["records"].get(states.placement_name(name), {})

    def _unit(self, name: str, node: str) -> Unit | None:
        return self._facts[node]["units"].get(engine_unit.name_of(name))

    def _stop(self, name: str, node: str, *, enabled: bool, turn: int = 0) -> None:
        self._rounds[turn][node]["stops"].append(Stop(name=name, unit=engine_unit.name_of(name), enabled=enabled))
        self.findings += services.halved(name, node, self._facts, self._in_play)

    def keep_stopped(self, deployment: Deployment) -> None:
        for node in deployment["nodes"]:
            unit = self._unit(deployment["name"], node)
            if unit and (unit["active"] or unit["enabled"]):
                self._stop(deployment["name"], node, enabled=False)


def to_ask(work: NodeWork, awaited: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The services that this node leads, each with what its start found, as serving's ask.yml takes them."""
    found = {result["item"]: result.get("findings", []) for result in awaited}
    return [
        {"item": service, "task": service["spec"]["task"], "findings": found.get(service["name"], [])}
        for service in work["services"] + work["only_asked"]
        if service["spec"]["ranks"][0]["node"] == service["spec"]["node"]
    ]
