"""Requests that Ollama shortens are counted, and no client's text is kept for that."""

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import ollama_truncation
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import ollama


def record(level, rest):
    return f"time=2026-05-20T10:00:00.000Z level={level} source=file.go:1 msg={rest}\n"


DROPPED = record("DEBUG", '"truncating input messages which exceed context length" truncated=2')
CUT = record("WARN", '"truncating input prompt" limit=64 prompt=99 keep=4 new=64')
SHIFTED = record("DEBUG", '"context limit hit - shifting" id=0 limit=64')
EMBEDDED = record("INFO", '"llm embedding error: the input length exceeds the context length"')
PRIVATE = record("DEBUG", '"hit stop token" pending="[my secret]" stop=x')


@pytest.fixture(autouse=True)
def runtime(tmp_path, monkeypatch):
    monkeypatch.setattr(ollama_truncation, "RUNTIME", tmp_path)


def spec(**environment):
    return {"name": "chat", "ollama": {}, "process": {"environment": environment}}


def journal(*lines, **environment):
    return "".join(ollama.filtered_output(spec(**environment), lines))


def test_each_way_of_shortening_is_counted_across_restarts_of_the_engine():
    journal(DROPPED, CUT)
    journal(DROPPED, SHIFTED, EMBEDDED)

    (found,) = ollama_truncation.findings("a", "chat")

    assert found["name"] == "input_truncated"
    assert found["severity"] == "warning"
    assert "oldest messages: 2, prompts that lost their start: 1" in found["measured"]
    assert "start of its prompt: 1, texts too long to embed whole: 1" in found["measured"]


def test_the_debug_log_reaches_neither_the_journal_nor_the_count(tmp_path):
    shown = journal(PRIVATE, "...." + PRIVATE, record("DEBUG", 'chat prompt="my secret"'), DROPPED, CUT, "plain\n")

    assert "secret" not in shown
    assert "secret" not in (tmp_path / "sparkrig-deployment-chat/truncations.json").read_text()
    assert shown.startswith("sparkrig: Ollama reports: truncating input messages")
    assert shown.endswith(CUT + "plain\n")


def test_a_deployment_that_asks_for_the_debug_log_gets_it():
    assert journal(PRIVATE, OLLAMA_DEBUG="1") == PRIVATE


def test_a_clients_text_is_not_counted():
    journal(record("DEBUG", f'"chat request" prompt="{DROPPED.strip()}"'))

    assert ollama_truncation.findings("a", "chat") == []


def test_the_warning_ends_after_a_week(monkeypatch):
    journal(DROPPED)
    later = ollama_truncation.time.time() + 8 * 86400
    monkeypatch.setattr(ollama_truncation.time, "time", lambda: later)

    assert ollama_truncation.findings("a", "chat") == []


def test_a_supervisor_that_does_not_count_is_named():
    assert [found["name"] for found in ollama_truncation.findings("a", "chat")] == ["truncation_uncounted"]


def test_output_flows_when_the_count_cannot_be_written(tmp_path):
    (tmp_path / "sparkrig-deployment-chat").write_text("not a folder")

    assert journal(CUT, "plain\n") == CUT + "plain\n"


def test_only_ollama_gets_the_debug_variable_and_the_filter():
    assert ollama.launch_environment(spec())["OLLAMA_DEBUG"] == "1"
    assert ollama.launch_environment({"name": "other"}) is None
    assert list(ollama.filtered_output({"name": "other"}, [PRIVATE])) == [PRIVATE]
