"""What `plan` says: why a rank restarts, what Ollama does to long input, and as much as is known."""

import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import last_good, running_settings
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import spec as node_specs
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models import provisions
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision import overview, specs
from serving_builders import Served

OLLAMA = {"engine": "ollama", "model": "gpt-oss:20b", "nodes": ["a"]}
VLLM = {"engine": "vllm", "model": "Qwen/Qwen3-8B", "nodes": ["a"]}


@pytest.fixture
def changed(tmp_path, monkeypatch, model_node):
    monkeypatch.setattr(node_specs, "FOLDER", tmp_path)

    def after(before, **changes):
        old = Served({"chat": before})
        (tmp_path / "chat.json").write_text(specs.file_text(old.specs("chat")[0], old.declared))
        facts = old.running(before["engine"])
        facts["a"]["running_settings"] = running_settings.read_all()
        return Served({"chat": before | changes}, facts)

    return after


def planned(served):
    return overview.make(served.plan, served.facts, served.provided, served.ollama, served.declared)


def text(served):
    return overview.describe(planned(served), served.plan, served.facts, served.provided)


def reasons(served):
    return planned(served)[0]["ranks"][0]["reasons"]


def test_a_restart_names_the_settings_that_differ(changed):
    assert "because command --max-model-len changes from 4096 to 2048" in text(
        changed(VLLM | {"context": 4096}, context=2048)
    )
    assert reasons(changed(OLLAMA, context=512)) == [
        "context changes from the default to 512",
        "variable OLLAMA_CONTEXT_LENGTH changes",
    ]


@pytest.mark.parametrize("deployment", [OLLAMA, VLLM])
def test_variables_are_named_and_their_values_never_leave_the_node(changed, deployment):
    before = deployment | {"env": {"KEPT": "hunter1", "GONE": "hunter2", "TOKEN": "hunter3"}}
    served = changed(before, env={"KEPT": "hunter1", "NEW": "hunter4", "TOKEN": "hunter5"})

    assert reasons(served) == ["variable GONE is removed", "variable NEW is added", "variable TOKEN changes"]
    assert "hunter" not in json.dumps([served.facts, planned(served)])


def test_a_rank_that_is_kept_has_no_reasons(changed):
    assert reasons(changed(VLLM)) == []


def test_a_damaged_spec_is_left_out_of_the_facts(changed, tmp_path):
    changed(VLLM)
    (tmp_path / "broken.json").write_text("{")

    assert list(running_settings.read_all()) == ["chat"]
    assert not last_good.FOLDER.exists()


def test_only_ollama_is_said_to_shorten_input():
    assert "shortens input" in text(Served({"chat": OLLAMA}))
    assert "shortens input" not in text(Served({"chat": VLLM}))


def test_the_plan_shows_what_it_can_when_a_registry_does_not_answer():
    served = Served({"chat": VLLM, "other": VLLM | {"model": "lab/smol"}})
    del served.choice["listings"]["lab/smol"], served.sized["other"]
    served.choice["images"] = {}
    served.provided = provisions.make(served.plan, served.request, served.choice, served.sized)

    chat, other = planned(served)

    assert chat["ranks"][0]["action"] == "start"
    assert "vllm serve" in text(served)
    assert other["ranks"][0]["action"] == "unknown"
