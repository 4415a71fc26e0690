"""What a node says of its deployments, and how the gateway's node asks them."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import disks, files, gateway, gateway_routes, records
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import units
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import damage, questions, starts, states, status
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import spec as specs
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.haproxy import Model, Server
from builders import unit
from lab import local_gateway
from serving_builders import Served

GIB = 2**30


def write_record(name, record):
    files.write_atomically(Path(records.path_of(name)), records.text_of(record))


@pytest.fixture
def systemd(model_node, tmp_path, monkeypatch):
    """Makes this process the head of a split that is ready, and returns what systemd says of its unit."""
    monkeypatch.setattr(specs, "FOLDER", tmp_path)
    monkeypatch.setattr(damage, "FIRST_STATE_SECONDS", 0)
    (service,) = Served({"chat": {"engine": "vllm", "model": "lab/model", "layout": "split"}}).work()["nodes"]["a"][
        "services"
    ]
    specs.path_of("chat").write_text(json.dumps(service["spec"]))
    write_record("deployment-chat", json.loads(service["record"]))
    write_record("state-chat", {"state": "ready", "invocation": "1", "heals": True, "spec": service["spec"]["id"]})
    said = SimpleNamespace(state="active", enabled=True)
    monkeypatch.setattr(units, "read_run", lambda _: ("1", said.state != "active"))
    monkeypatch.setattr(units, "read", lambda name: {name: unit(enabled=said.enabled)})
    monkeypatch.setattr(units, "ask", lambda *_: said.state)
    return said


def found_by_status():
    return [one["name"] for one in status.read("a", "chat", 1)["findings"]]


def test_a_renamed_host_is_still_the_head(systemd):
    report = status.read("renamed", "chat", 1)

    assert report["role"] == "head"
    assert report["findings"] == []
    assert questions.for_deployment("renamed", "chat", 1)["spec_node"] == "a"


def test_a_unit_that_would_not_start_at_boot_is_a_fault(systemd):
    systemd.enabled = False

    assert found_by_status() == ["unit_not_enabled"]


def test_a_disabled_unit_that_fails_shows_its_cause_until_it_is_stopped(systemd):
    write_record(
        "state-chat", {"state": "failed", "invocation": "1", "findings": [finding("engine_hung", "a", "", "")]}
    )
    systemd.enabled, systemd.state = False, "failed"
    assert found_by_status() == ["engine_hung", "unit_not_enabled"]

    systemd.state = "inactive"
    assert found_by_status() == []


@pytest.mark.parametrize("text", ["", "[]", '{"form', None])
@pytest.mark.parametrize("file", ["state/records/state-chat.json", "state/records/deployment-chat.json", "chat.json"])
def test_a_damaged_or_missing_file_is_a_fault(systemd, tmp_path, file, text):
    if text is None:
        (tmp_path / file).unlink()
    else:
        (tmp_path / file).write_text(text)

    report = status.read("a", "chat", 1)

    assert [one["name"] for one in report["findings"]] == ["record_damaged"]
    assert file in report["findings"][0]["measured"]
    assert report["state"] != "starting"
    assert report["port"] == 8000


def test_a_start_is_not_followed_for_ever_without_a_state(systemd):
    assert starts.outcome_of("a", "chat", {}, False, 1) is None
    assert starts.outcome_of("a", "chat", {}, False, 61)["findings"][0]["name"] == "record_damaged"


def test_a_damaged_record_is_named_and_set_aside_but_a_damaged_hold_holds(systemd):
    for name in ("gate", states.hold_name("chat")):
        Path(records.path_of(name)).write_text("")

    assert records.read_all()["damaged"]["names"] == ["gate"]
    assert states.hold_name("chat") in records.read_all()
    assert [one["name"] for one in damage.of_node("a")] == ["record_damaged"]
    assert [one["name"] for one in damage.set_aside("a")] == ["record_set_aside"]
    assert "damaged" not in records.read_all()


@pytest.mark.parametrize(("total", "free", "count"), [(4000, 100, 0), (4000, 10, 1), (50, 10, 0), (50, 1, 1)])
def test_a_nearly_full_disk_warns_once(monkeypatch, tmp_path, total, free, count):
    monkeypatch.setattr(disks, "PLACES", (tmp_path, tmp_path.parent, tmp_path / "absent"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=total * GIB, free=free * GIB))

    assert [one["severity"] for one in disks.nearly_full("a")] == ["warning"] * count


@pytest.mark.parametrize(
    ("routes", "asked", "awaited"),
    [
        ({"chat": {"a": True}}, [], []),
        ({"chat": {"a": False, "b": True}}, ["relay_unreachable"], ["replica_not_routed"]),
        ({"chat": {"b": True}}, ["deployment_not_routed"], ["replica_not_routed"]),
        ({"other": {"a": True}}, ["deployment_not_routed"], []),
    ],
)
def test_a_replica_is_asked_and_awaited_through_the_gateway(systemd, monkeypatch, routes, asked, awaited):
    def ask(_node, name, label, *_):
        found = [] if routes[name][label] else [finding("relay_unreachable", label, "", "")]
        return {"answer": "Paris", "findings": found}

    monkeypatch.setattr(questions, "CHECK_SECONDS", 0)
    monkeypatch.setattr(gateway_routes.gateway, "is_here", lambda: True)
    monkeypatch.setattr(gateway_routes, "read", lambda: routes)
    monkeypatch.setattr(gateway_routes, "ask", ask)
    question = questions.for_deployment("renamed", "chat", 1) | {"is_through_gateway": True}

    (reply,) = questions.ask_all("b", [question], 1)

    assert [one["name"] for one in reply["findings"]] == asked
    assert all(one["node"] == "renamed" for one in reply["findings"])
    assert [one["name"] for one in questions.unrouted([question], 0)] == awaited


def test_the_real_gateway_passes_each_question_to_its_replica_and_names_a_silent_relay(systemd, monkeypatch):
    monkeypatch.setattr(questions, "CHECK_SECONDS", 2)
    question = questions.for_deployment("a", "chat", 1) | {"is_through_gateway": True}
    asked = [question | {"node": node, "spec_node": node, "expect": f"engine-{node}"} for node in "abc"]
    with (
        local_gateway.engine("engine-a") as (own, _),
        local_gateway.engine("engine-b") as (other, _),
        local_gateway.LocalGateway() as front,
    ):
        silent = Server("c", "127.0.0.1", local_gateway.free_port(), source="127.0.0.1")
        front.serve([Model("chat", "vllm", [Server("a", "127.0.0.1", own), front.relay("b", {"chat": other}), silent])])
        monkeypatch.setattr(gateway, "SOCKETS", front.folder)

        replies = questions.ask_all("a", asked, 10)

    assert [reply["answer"] for reply in replies] == ["engine-a", "engine-b", ""]
    assert [one["name"] for reply in replies for one in reply["findings"]] == ["relay_unreachable"]
