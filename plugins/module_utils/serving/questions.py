"""The real requests with which `status` tries the replicas, by the way that a client takes."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

from .. import gateway_routes, records
from ..findings import Finding, finding
from ..waiting import wait_until
from . import holdings, ollama, probe, states
from .api import Api

# A relay checks its engine each second, and the gateway checks the relay.
CHECK_SECONDS = 5


class Replica(TypedDict):
    name: str
    # Its node's name in the inventory, and in its own spec. They differ after a host has been renamed.
    node: str
    spec_node: str


class Question(Replica):
    port: int
    task: str
    prompt: str
    expect: str


class Reply(probe.Answer):
    name: str
    node: str


def for_deployment(node: str, name: str, seconds: float) -> Question:
    record = records.read(states.placement_name(name))
    spec = holdings.running_spec(name)
    if spec:
        port, task = spec["port"], spec["task"]
        prompt, expect = spec["checks"]["prompt"], spec["checks"]["expect"]
    else:
        port, task, asked = record.get("port", 0), record.get("task"), record.get("probe", {})
        prompt, expect = asked.get("prompt", probe.PROMPT), asked.get("expect", probe.EXPECT)
    return Question(
        name=name,
        node=node,
        spec_node=spec["node"] if spec else node,
        port=port,
        task=task or ollama.task_of(Api(port, seconds), name),
        prompt=prompt,
        expect=expect,
    )


def ask_engine(question: Question, seconds: float) -> probe.Answer:
    asked = (question["task"], question["prompt"], question["expect"])
    return probe.ask(Api(question["port"], seconds), question["node"], question["name"], *asked)


def _is_up(replica: Replica, routes: Mapping[str, Mapping[str, bool]]) -> bool | None:
    """Return None if the gateway does not know the replica."""
    return routes.get(replica["name"], {}).get(gateway_routes.label_of(replica["spec_node"]))


def _ask_gateway(question: Question, seconds: float) -> probe.Answer:
    name, node = question["name"], question["node"]
    # An engine that has just become ready is not a fault.
    wait_until(lambda: _is_up(question, gateway_routes.read()) is not False, CHECK_SECONDS, interval=0.25)
    routes = gateway_routes.read()
    if routes and _is_up(question, routes) is None:
        lacking = f"the replica of {name} on {node}" if name in routes else name
        found = finding("deployment_not_routed", node, f"the gateway lacks {lacking}", "clients reach it")
        return probe.Answer(answer="", findings=[found])
    label = gateway_routes.label_of(question["spec_node"])
    return gateway_routes.ask(node, name, label, question["task"], question["prompt"], question["expect"], seconds)


def ask_all(questions: Sequence[Question], seconds: float) -> list[Reply]:
    """On the gateway's node they go through the gateway. Elsewhere they are this node's own, and go to the engine."""
    ask: Callable[[Question, float], probe.Answer] = _ask_gateway if gateway_routes.is_here() else ask_engine

    def reply_to(question: Question) -> Reply:
        return Reply(name=question["name"], node=question["node"], **ask(question, seconds))

    with ThreadPoolExecutor(len(questions) or 1) as pool:
        return list(pool.map(reply_to, questions))


def unrouted(replicas: Sequence[Replica], seconds: float) -> list[Finding]:
    """Wait until the gateway sends requests to these replicas. A deployment that it lacks has no client to lose."""

    def lacking() -> list[Replica]:
        routes = gateway_routes.read()
        return [one for one in replicas if one["name"] in routes and not _is_up(one, routes)]

    if not gateway_routes.is_here() or wait_until(lambda: not lacking(), seconds, interval=0.25):
        return []
    return [
        finding("replica_not_routed", one["node"], f"{one['name']} answers, but not through the gateway", "both")
        for one in lacking()
    ]
