"""`status` and `doctor` are green only if a client is served."""

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import client_view

ANSWER = {"answer": "Paris", "findings": []}


def reading(node, role="", state="ready", has_gateway=False):
    status = {"name": "chat", "node": node, "role": role, "state": state, "detail": "", "findings": []}
    member = {"node": node, "ranks": ["a", "b"] if role else [node], "replicas": 0 if role else 2}
    questions = [{"name": "chat", "node": node}] if state == "ready" and role != "worker" else []
    own = {"deployments": [status], "members": {"chat": member}, "questions": questions}
    return own | {"has_gateway": has_gateway, "gateway_takes_questions": has_gateway, "troubles": []}


def judge(results, reply=ANSWER, nodes=None, gateway_enabled=True):
    askers = client_view.questions_by_asker(client_view.readable(results))
    asked = {node: {"replies": [one | reply for one in own]} for node, own in askers.items() if reply}
    return client_view.judge(results, asked, nodes or list(results), gateway_enabled=gateway_enabled)


def found(judged):
    findings = [one for own in judged.values() for status in own.get("deployments", []) for one in status["findings"]]
    return [one["name"] for one in findings + [one for own in judged.values() for one in own.get("troubles", [])]]


def test_each_replica_is_asked_once_by_the_gateways_node_or_else_by_its_own():
    results = {"a": reading("a"), "b": reading("b", has_gateway=True)}

    routed = [{"name": "chat", "node": node, "is_through_gateway": True} for node in "ab"]
    assert client_view.questions_by_asker(results) == {"b": routed}
    assert client_view.questions_by_asker({"a": results["a"]}) == {"a": results["a"]["questions"]}
    assert found(judge(results)) == []
    assert judge(results)["a"]["deployments"][0]["detail"] == "answered 'Paris'"


def test_behind_a_gateway_of_an_earlier_release_each_engine_is_asked_too():
    results = {"a": reading("a", has_gateway=True) | {"gateway_takes_questions": False}, "b": reading("b")}
    outdated = {"answer": "", "findings": [finding("gateway_outdated", "a", "", "")]}
    asked = {
        node: {"replies": [one | (outdated if one.get("is_through_gateway") else ANSWER) for one in own]}
        for node, own in client_view.questions_by_asker(results).items()
    }

    judged = client_view.judge(results, asked, ["a", "b"], gateway_enabled=True)

    assert found(judged) == ["gateway_outdated"] * 2
    assert judged["b"]["deployments"][0]["detail"] == "answered 'Paris'"


def test_a_replica_that_the_gateway_cannot_reach_or_was_not_asked_is_not_ready():
    results = {"a": reading("a", "head", has_gateway=True), "b": reading("b", "worker")}

    judged = judge(results, {"answer": "", "findings": [finding("relay_unreachable", "a", "", "")]})

    assert found(judged) == ["relay_unreachable"]
    assert judged["a"]["deployments"][0]["state"] == "not reachable"
    assert found(judge(results, reply=None)) == ["no_answer"]


@pytest.mark.parametrize(
    ("node", "role", "measured"),
    [
        ("b", "worker", "chat has no head, which was on a"),
        ("a", "head", "chat has no rank 1, which was on b"),
        ("a", "", "chat has 1 of 2 replicas"),
    ],
)
def test_a_missing_rank_is_a_fault_unless_a_node_was_not_read(node, role, measured):
    results = {node: reading(node, role, has_gateway=True)}

    assert [one["measured"] for one in judge(results)[node]["troubles"]] == [measured]
    assert found(judge(results | {"c": {"unreachable": True}})) == []


def test_a_renamed_host_leaves_its_split_whole():
    head = reading("a", "head", has_gateway=True)
    head["deployments"][0]["node"] = head["questions"][0]["node"] = "z"

    assert found(judge({"z": head, "b": reading("b", "worker")})) == []


def test_a_gateway_is_missed_only_if_it_is_enabled_and_something_runs():
    results = {"a": reading("a"), "b": reading("b")}

    assert found(judge(results)) == ["gateway_missing"]
    assert found(judge(results, gateway_enabled=False)) == []
    assert found(judge(results, nodes=["a", "b", "c"])) == []
    assert found(judge({"a": reading("a", state="stopped")})) == []


@pytest.mark.parametrize(("other", "expected"), [("ready", []), ("stopped", ["not_serving"])])
def test_a_deployment_that_is_starting_is_a_fault_if_no_replica_serves(other, expected):
    results = {"a": reading("a", state="starting", has_gateway=True), "b": reading("b", state=other)}

    assert found(judge(results)) == expected
