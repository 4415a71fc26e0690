"""Frees memory that the plan counts on, and that an engine whose role comes later would free too late."""

from collections.abc import Collection, Mapping, Sequence

from ..engines import FROM_STORE
from ..engines.base import Deployment, Sizing, total_bytes
from ..plan import Plan
from . import specs
from .agenda import Agenda, Work
from .specs import Facts


class _Room(Agenda):
    def growth(self, name: str, node: str, sizing: Sizing) -> int:
        unit = self._unit(name, node)
        if not (unit and unit["active"]):
            return total_bytes(sizing)
        # Ollama's is not recorded. It checks for itself what is free.
        had = self._placement(name, node).get("memory_bytes", 0)
        return total_bytes(sizing) - had if had else 0

    def stop_if_shrinking(self, deployment: Deployment, sizing: Sizing, crowded: Collection[str]) -> None:
        name = deployment["name"]
        for nodes in specs.groups_of(deployment, sizing["layout"]):
            shrinking = [node for node in nodes if self.growth(name, node, sizing) < 0]
            for node in shrinking if any(node in crowded for node in shrinking) else ():
                self._stop(name, node, enabled=True)


def making_room(plan: Plan, facts: Facts, sized: Mapping[str, Sizing], in_play: Sequence[str]) -> Work:
    room = _Room(facts, in_play)
    # Elsewhere a deployment goes on serving until its own role changes it.
    crowded = {
        node
        for one in plan["deployments"]
        for node in one["nodes"]
        if one["name"] in sized and room.growth(one["name"], node, sized[one["name"]]) > 0
    }
    for deployment in (d for d in plan["deployments"] if d["engine"] in FROM_STORE and d["name"] in plan["selected"]):
        if deployment["state"] == "stopped":
            room.keep_stopped(deployment)
        elif sizing := sized.get(deployment["name"]):
            room.stop_if_shrinking(deployment, sizing, crowded)
    return room.work(room.findings[:1])
