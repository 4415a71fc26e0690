"""What a run does with Ollama's deployments."""

import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision import (
    agenda,
    ollama_specs,
    overview,
    specs,
)
from builders import names
from serving_builders import Served

CHAT = {"engine": "ollama", "model": "gpt-oss:20b"}


def after(**changes):
    return Served({"chat": CHAT | changes}, Served({"chat": CHAT}).running("ollama"))


def turns(served):
    decided = served.work("ollama")
    return [[node for node, own in nodes.items() if own["starts"]] for nodes in (decided["nodes"], *decided["later"])]


def test_env_values_reach_only_the_specs_file():
    served = after(env={"TOKEN": "hunter2"})
    shown = overview.make(served.plan, served.facts, served.provided, served.ollama, served.declared)

    assert "hunter2" not in repr((served.plan, served.work("ollama"), shown))
    written = json.loads(specs.file_text(served.specs("chat")[0], served.declared))
    assert written["process"]["environment"]["TOKEN"] == "hunter2"


@pytest.mark.parametrize(
    "change", [{"context": 512}, {"model": "qwen3:8b"}, {"env": {"A": "b"}}, {"task": "embedding"}]
)
def test_a_change_goes_to_one_replica_at_a_time(change):
    assert turns(after(**change)) == [["a"], ["b"]]


def test_limits_restart_nothing_and_a_release_does():
    served = after(probe={"prompt": "2+2?", "expect": "4"})
    served.ollama |= {"timeout": 5, "reserve_gib": 9}
    assert turns(served) == [[]]

    served.ollama["home"] = "/opt/ollama/2.0.0"
    assert turns(served) == [["a"], ["b"]]


@pytest.mark.parametrize("news", [{"stored": "source/m:2"}, {"is_lost": True}])
def test_only_the_replica_whose_model_has_changed_or_gone_restarts(news):
    served = after()
    served.ollama["held"]["b"]["chat"] |= news

    assert turns(served) == [["b"]]


def bare(settings=None, **changes):
    """As version 0.7 left them: the digest is the one that it made."""
    declared = CHAT | {"env": {"A": "b"}}
    facts = Served({"chat": declared}).running("ollama")
    for own in facts.values():
        del own["records"]["state-chat"]
        own["units"]["sparkrig-deployment-chat.service"]["spec"] = "8948f3a5afa373ad"
    return Served({"chat": declared | changes}, facts, **settings or {})


def test_one_from_before_they_were_supervised_is_asked_and_warned_of_and_left_alone():
    served = bare()
    decided = served.work("ollama")
    (shown,) = overview.make(served.plan, served.facts, served.provided, served.ollama, served.declared)

    assert (turns(served), decided["nodes"]["a"]["services"], len(agenda.to_ask(decided["nodes"]["a"], []))) == (
        [[]],
        [],
        1,
    )
    assert names(decided["findings"]) == [("supervisor_outdated", "a"), ("supervisor_outdated", "b")]
    assert [rank["action"] for rank in shown["ranks"]] == ["keep", "keep"]


def test_a_restart_or_a_change_takes_those_over_in_turn():
    other_model = bare()
    for held in other_model.ollama["held"].values():
        held["chat"]["is_lost"] = True

    for served in (bare({"serving_restart": True}), bare(context=512), bare(env={}), other_model):
        assert turns(served) == [["a"], ["b"]]


@pytest.mark.parametrize(("change", "found"), [({}, [("model_on_cpu", "a")]), ({"context": 512}, [])])
def test_a_model_on_the_cpu_is_a_fault_that_does_not_block_its_cure(change, found):
    served = after(**change)
    served.ollama["held"]["a"]["chat"]["findings"] = [finding("model_on_cpu", "a", "0%", "100%")]

    assert names(served.work("ollama")["findings"]) == found


@pytest.mark.parametrize(("releases", "is_needed"), [(["ollama/1.0.0"], False), (["ollama/11.0.0"], True)])
def test_a_node_is_prepared_again_when_its_release_is_gone(monkeypatch, releases, is_needed):
    monkeypatch.setattr(ollama_specs.base_os, "service_account_ready", lambda _: True)
    served = after()
    served.facts["a"]["system"]["releases"] = releases

    assert ollama_specs.needs_preparing(served.plan, served.facts, "a", served.ollama, served.declared) == is_needed


@pytest.mark.parametrize(("context", "found"), [("8k", []), ("16k", [("model_unsuitable", "")])])
def test_safetensors_that_are_still_to_be_fetched_are_held_to_their_context(context, found):
    served = Served({"chat": CHAT | {"model": "lab/smol", "context": context}})

    assert names(served.findings) == found


def decision(revision="1", outstanding=()):
    return {"choice": {"listings": {"lab/smol": {"revision": revision}}}, "outstanding": list(outstanding)}


@pytest.mark.parametrize(
    ("has_work", "read_at", "models", "is_stale"),
    [
        (False, 5, None, False),
        (False, 5, decision(), False),
        (True, 5, None, True),
        (False, 15, None, True),
        (False, 5, decision(revision="2"), True),
        (False, 5, decision(outstanding=["download"]), True),
    ],
)
def test_a_node_is_surveyed_again_only_in_a_run_that_changes_something(has_work, read_at, models, is_stale):
    survey = {"has_work": has_work, "taken_at": 10, "revisions": {"lab/smol": "1"}}

    assert ollama_specs.is_survey_stale(survey, {"clock": {"started": read_at}}, models) == is_stale
