"""`sparkrig chat` tells its user that Ollama drops the start of a long chat."""

from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.haproxy import Model, Server
from lab.local_gateway import KEY, LocalGateway, engine
from sparkrig import chat_command
from sparkrig.cli import app


@pytest.fixture(scope="module")
def url():
    with engine("a") as (port, _), LocalGateway() as gateway:
        gateway.serve([Model(name, name, [Server("a", "127.0.0.1", port)]) for name in ("ollama", "vllm")])
        yield gateway.url


@pytest.mark.parametrize("options", [[], ["--json"]])
@pytest.mark.parametrize(("deployment", "is_told"), [("ollama", True), ("vllm", False)])
def test_the_note_is_for_ollama_alone_and_stays_out_of_the_answer(url, deployment, is_told, options):
    run = CliRunner().invoke(app, ["chat", deployment, "Hello", "--url", url, *options], env={"SPARKRIG_KEY": KEY})

    assert run.exit_code == 0, run.output
    assert ("drops the start" in run.stderr) == is_told
    assert "drops the start" not in run.stdout


@pytest.mark.parametrize(("counts", "warnings"), [([10, 40, 90], 0), ([10, 90, 35], 1), ([None, None], 0)])
def test_a_conversation_says_when_the_prompt_has_shrunk(monkeypatch, capsys, counts, warnings):
    left = list(counts)

    def typed(_prompt):
        if not left:
            raise EOFError
        return "More"

    monkeypatch.setattr("builtins.input", typed)
    monkeypatch.setattr(chat_command, "_warn_of_truncation", lambda *_: None)
    monkeypatch.setattr(chat_command, "_answer", lambda *_: SimpleNamespace(text="Yes", prompt_tokens=left.pop(0)))

    chat_command._converse(None, "chat", [], {})

    assert capsys.readouterr().err.count("no longer sees") == warnings
