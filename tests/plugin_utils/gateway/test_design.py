import json
from dataclasses import replace

import pytest

from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway import (
    design,
    entrance,
    keys,
    objections,
    placement,
    work,
)
from builders import RAILS, names, plan_for, sparks, unit

OWN = "a-key-of-my-own-0123"
DEPLOYMENTS = {
    "copies": {"engine": "ollama", "model": "qwen3"},
    "split": {"engine": "sglang", "model": "a/b", "layout": "split"},
    "open": {"engine": "vllm", "model": "a/b"},
}


def decide(facts, sized=None, **variables):
    plan = plan_for(facts, DEPLOYMENTS)
    plan["role_settings"] |= {f"gateway_{name}": value for name, value in variables.items()}
    designed, found = design.make(plan, facts, {"a": OWN}, {}, sized or {})
    return work.decide(plan, designed, sorted(facts)), found


def servers(settings):
    sections = (part.partition("\n\n")[0].split() for part in settings.split("\nbackend deployment_")[1:])
    return {words[0]: [words[n + 2] for n, word in enumerate(words) if word == "server"] for words in sections}


def test_replicas_on_other_nodes_are_reached_over_a_rail_and_workers_not_at_all():
    nodes, _ = decide(sparks(), {"open": {"layout": "replicas"}})

    far = "192.168.100.11:4001"
    assert servers(nodes["a"]["settings"]["small.cfg"]) == {
        "copies": ["127.0.0.1:11434", far],
        "open": ["127.0.0.1:8000", far],
        "split": ["127.0.0.1:30000"],
    }
    assert servers(nodes["b"]["settings"]["gateway.cfg"]) == {"copies": ["127.0.0.1:11434"], "open": ["127.0.0.1:8000"]}
    assert f'iifname "{RAILS[0]}" ip saddr 192.168.100.10 accept' in nodes["b"]["settings"]["gateway.nft"]
    assert nodes["a"]["relays"] == ["b"]
    assert OWN not in json.dumps(nodes)
    assert keys.digest_of(OWN) not in json.dumps(nodes["b"]["settings"])


def test_a_deployment_keeps_its_route_until_it_has_taken_its_new_port():
    plan = plan_for(facts := sparks(), DEPLOYMENTS)
    facts["a"]["units"]["sparkrig-deployment-open.service"] = unit()
    facts["a"]["running_settings"] = {name: {"shown": {"port": "8123"}} for name in ("open", "split")}
    designed = replace(design.make(plan, facts, {}, {}, {})[0], old_ports={"a": placement.ports_in_use(facts["a"], [])})

    routes = servers(work.decide(plan, designed, ["a"])["a"]["settings"]["small.cfg"])

    assert routes["open"] == ["127.0.0.1:8123"]
    assert routes["split"] == ["127.0.0.1:30000"]
    assert placement.ports_in_use(facts["a"], ["open"]) == {}


def test_an_owners_program_on_4000_keeps_it_and_a_chosen_port_never_moves():
    facts = sparks()
    facts["a"]["network"]["listeners"].append({"address": "*", "port": 4000, "program": "litellm", "unit": ""})
    nodes, found = decide(facts)
    assert names(found) == [("gateway_port_moved", "a")]
    assert nodes["a"]["key_request"]["place"]["port"] == 4001

    facts["a"]["records"]["gateway"] = {"node": "a", "port": 4000}
    assert names(decide(facts)[1]) == [("port_taken", "a")]


def test_a_node_that_joins_does_not_take_the_gateway_over():
    facts = sparks()
    facts["b"]["records"]["gateway"] = {"node": "b"}

    assert [list(one["units"]) for one in decide(facts)[0].values()] == [["gateway"], ["gateway", "small", "large"]]


def test_switched_off_it_leaves_no_file():
    assert [(one["units"], one["stale_files"]) for one in decide(sparks(), enabled=False)[0].values()] == [
        ({}, [*work.FILES])
    ] * 2


@pytest.mark.parametrize(
    ("name", "value"),
    [("node", "c"), ("address", "a\nb"), ("native_apis", "copy"), ("max_body_mib", 0), ("port", 10**6)],
)
def test_a_bad_setting_is_named_before_any_role_runs(name, value):
    plan = plan_for(facts := sparks(), DEPLOYMENTS)
    assert objections.find(plan, facts, {}) == []
    plan["role_settings"][f"gateway_{name}"] = value

    (found,) = objections.find(plan, facts, {})

    assert f"gateway_{name}" in found["measured"]


@pytest.mark.parametrize(
    ("kept", "used"),
    [(["agent", "default"], "/default.key"), (["me", "open-webui"], "/me.key"), (["ann", "bob"], "$SPARKRIG_KEY")],
)
def test_the_curl_line_has_a_limit_and_borrows_nobodys_key(kept, used):
    way = {"url": "http://a:4000/v1", "key_files": {name: f"/{name}.key" for name in kept}}

    line = entrance.curl(way, "chat", "chat", "Hello")

    assert used in line
    assert '"max_tokens"' in line


def test_declaring_the_name_of_a_made_key_is_refused():
    facts = sparks()
    facts["a"]["keys"] = {"keys": {"agent": "0" * 64}, "revoked": []}

    (found,) = objections.find(plan_for(facts), facts, {"agent": OWN})

    assert "sparkrig key revoke agent" in found["cure"]


@pytest.mark.parametrize("declared", [{"a": "short"}, [OWN], {"../a": OWN}])
def test_a_bad_declared_key_is_refused_without_showing_it(declared):
    (found,) = objections.find(plan_for(facts := sparks()), facts, declared)

    assert OWN not in str(found)
    assert "short" not in str(found)
