"""The real requests with which `status` tries the replicas, by the way that a client takes."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

from .. import gateway, gateway_routes, records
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
    is_through_gateway: bool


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
        port, task, asked = record.get("port", 0), record.get("task") or "", record.get("probe", {})
        prompt, expect = asked.get("prompt", probe.PROMPT), asked.get("expect", probe.EXPECT)
    return Question(
        name=name,
        node=node,
        spec_node=spec["node"] if spec else node,
        port=port,
        task=task or ollama.task_of(Api(port, seconds), name),
        prompt=prompt,
        expect=expect,
        is_through_gateway=False,
    )


def ask_engine(question: Question, seconds: float) -> probe.Answer:
    asked = (question["task"], question["prompt"], question["expect"])
    return probe.ask(Api(question["port"], seconds), question["node"], question["name"], *asked)


def _label(replica: Replica, routes: Mapping[str, Mapping[str, bool]]) -> str:
    """After a host has been renamed, the gateway may have learnt its name before its spec has, or after."""
    in_spec = gateway_routes.label_of(replica["spec_node"])
    return in_spec if in_spec in routes.get(replica["name"], {}) else gateway_routes.label_of(replica["node"])


def _is_up(replica: Replica, routes: Mapping[str, Mapping[str, bool]]) -> bool | None:
    """Return None if the gateway does not know the replica."""
    return routes.get(replica["name"], {}).get(_label(replica, routes))


def gateway_takes_questions() -> bool:
    """A gateway that an earlier release set up says only which replicas it holds to be up."""
    return (gateway.SOCKETS / gateway_routes.CHECK_SOCKET).exists()


def _ask_gateway(gateway_node: str, question: Question, seconds: float) -> probe.Answer:
    name, node = question["name"], question["node"]
    # An engine that has just become ready is not a fault.
    wait_until(lambda: _is_up(question, gateway_routes.read()) is not False, CHECK_SECONDS, interval=0.25)
    routes = gateway_routes.read()
    if routes and _is_up(question, routes) is None:
        lacking = f"the replica of {name} on {node}" if name in routes else name
        found = finding("deployment_not_routed", node, f"the gateway lacks {lacking}", "clients reach it")
        return probe.Answer(answer="", findings=[found])
    label = _label(question, routes)
    asked = (question["task"], question["prompt"], question["expect"])
    answer = gateway_routes.ask(gateway_node, name, label, *asked, seconds)
    # The gateway knows a replica only by its label.
    named: list[Finding] = [
        {**one, "node": node} if one["node"] == label and not one["name"].startswith("gateway_") else one
        for one in answer["findings"]
    ]
    return probe.Answer(answer=answer["answer"], findings=named)


def ask_all(node: str, questions: Sequence[Question], seconds: float) -> list[Reply]:
    def reply_to(question: Question) -> Reply:
        if question["is_through_gateway"]:
            answer = _ask_gateway(node, question, seconds)
        else:
            answer = ask_engine(question, seconds)
        return Reply(name=question["name"], node=question["node"], **answer)

    with ThreadPoolExecutor(len(questions) or 1) as pool:
        return list(pool.map(reply_to, questions))


def unrouted(replicas: Sequence[Replica], seconds: float) -> list[Finding]:
    """Wait until the gateway sends requests to these replicas. A deployment that it lacks has no client to lose."""

    def lacking() -> list[Replica]:
        routes = gateway_routes.read()
        return [one for one in replicas if one["name"] in routes and not _is_up(one, routes)]

    if not gateway.is_here() or wait_until(lambda: not lacking(), seconds, interval=0.25):
        return []
    return [
        finding("replica_not_routed", one["node"], f"{one['name']} answers, but not through the gateway", "both")
        for one in lacking()
    ]
