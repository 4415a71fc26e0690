"""What would keep an Ollama deployment from serving is found before anything changes."""

import getpass
import io
import json
from contextlib import nullcontext
from urllib.error import HTTPError

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.models import web
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import (
    last_good,
    ollama_check,
    ollama_installation,
    ollama_limits,
    ollama_sources,
)
from model_configs import write_gguf

DIGEST = "a" * 64
LLAMA = {"architectures": ["LlamaForCausalLM"], "max_position_embeddings": 8192}
WEIGHTS = {"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{DIGEST}", "size": 1}
MANIFEST = {"layers": [WEIGHTS], "config": {"digest": "sha256:config", "size": 1}}


@pytest.fixture
def installation(tmp_path):
    (release := tmp_path / "v0.24.0").mkdir()
    (release / "ollama.tar.zst").write_text("archive")
    (release / "sha256sum.txt").write_text(f"{DIGEST}  ./ollama.tar.zst\n")
    return {
        "version": "0.24.0",
        "home": str(tmp_path / "home"),
        "release_url": release.as_uri(),
        "archive": "ollama.tar.zst",
        "checksum": "",
        "service_user": getpass.getuser(),
    }


@pytest.fixture
def judge(model_node, installation):
    def verdict(model, **keys):
        deployment = {"name": "chat", "model": str(model), "revision": "", "context": 0, "task": ""} | keys
        return ollama_check.judge("a", [deployment], model_node.ollama_store, installation)

    return verdict


def measured(verdict):
    return [found["measured"] for found in verdict["findings"]]


def safetensors(folder, config):
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").write_text("weights")
    return folder


def gguf(path, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_gguf(path, "llama", {"block_count": 1, "context_length": 8192, **settings})
    return path


@pytest.fixture
def registry(tmp_path, monkeypatch):
    pages = {
        "manifests/1b": json.dumps(MANIFEST).encode(),
        f"blobs/sha256:{DIGEST}": gguf(tmp_path / "remote.gguf").read_bytes(),
        "blobs/sha256:config": b"{}",
    }

    def get(url, _headers):
        page = "/".join(url.split("/")[-2:])
        if page not in pages:
            raise HTTPError(url, 404, "Not Found", None, None)
        return nullcontext(io.BytesIO(pages[page]))

    monkeypatch.setattr(web, "get", get)
    return pages


@pytest.mark.usefixtures("registry")
def test_a_context_beyond_the_models_is_refused_for_a_folder_a_file_and_the_library(judge, tmp_path):
    for model in (safetensors(tmp_path / "folder", LLAMA), gguf(tmp_path / "one.gguf"), "small:1b"):
        assert measured(judge(model, context=8192)) == []
        assert measured(judge(model, context=16384)) == ["chat: context 16384"]


def test_a_model_in_ollamas_store_is_judged_without_its_registry(judge, model_node, monkeypatch):
    monkeypatch.delattr(web, "get")
    store = model_node.ollama_store
    manifest = store / "manifests/registry.ollama.ai" / ollama_sources.stored_name("small:1b", None).replace(":", "/")
    manifest.parent.mkdir(parents=True)
    manifest.write_text(json.dumps(MANIFEST))
    gguf(store / f"blobs/sha256-{DIGEST}")

    assert measured(judge("small:1b", context=16384)) == ["chat: context 16384"]


def test_a_deployment_that_has_served_as_declared_costs_no_request(judge, monkeypatch):
    monkeypatch.delattr(web, "get")
    served = {"stored": ollama_sources.stored_name("small:1b", None), "context": 512}
    last_good.keep({"name": "chat", "id": "1", "task": "chat", "checks": {}, "ollama": served})

    assert measured(judge("small:1b", context=512)) == []


def test_the_wrong_task_is_refused(judge, tmp_path):
    embedder = gguf(tmp_path / "embedder.gguf", pooling_type=1)

    assert measured(judge(embedder, task="embedding")) == []
    assert measured(judge(embedder, task="chat")) == ["chat: the model does embedding"]
    assert measured(judge(safetensors(tmp_path / "llama", LLAMA), task="embedding")) == ["chat: the model does chat"]


def test_an_architecture_is_refused_only_for_a_release_that_is_known_not_to_convert_it(judge, installation, tmp_path):
    folder = safetensors(tmp_path / "folder", {"architectures": ["Qwen3ForCausalLM"]})
    assert measured(judge(folder)) == ["chat: safetensors of the architecture Qwen3ForCausalLM"]

    installation["version"] = "0.30.0"
    assert measured(judge(folder)) == []


@pytest.mark.parametrize(
    ("config", "longest"),
    [
        (LLAMA | {"architectures": ["CohereForCausalLM"], "model_max_length": 131072}, 131072),
        ({"architectures": ["Gemma3ForConditionalGeneration"], "text_config": LLAMA}, 131072),
        ({"text_config": LLAMA}, 8192),
        ({"max_position_embeddings": "many", "architectures": 3}, 0),
    ],
)
def test_the_limit_of_safetensors_is_the_one_that_ollama_writes(config, longest):
    assert ollama_limits.longest_context({"config": config, "gguf": {}}) == longest


def test_what_is_no_model_is_refused(judge, tmp_path):
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "empty").mkdir()

    for model in (tmp_path / "notes.txt", tmp_path / "empty", safetensors(tmp_path / "list", [])):
        assert [found["name"] for found in judge(model)["findings"]] == ["model_unavailable"]


def test_a_model_that_the_role_models_may_bring_is_not_refused_yet(judge, tmp_path):
    for model in (tmp_path / "on-a-peer", "owner/name"):
        verdict = judge(model)
        assert verdict["findings"] == []
        assert [found["name"] for found in verdict["provisional"]] == ["model_unavailable"]


def test_the_library_tells_of_a_typo_and_of_a_release_that_is_too_old(judge, registry):
    assert [found["name"] for found in judge("small:1c")["findings"]] == ["model_not_found"]
    assert measured(judge("someone/private:1c")) == []

    registry["blobs/sha256:config"] = b'{"requires": "0.100.0"}'
    assert measured(judge("small:1b")) == ["chat: small:1b needs Ollama 0.100.0"]


@pytest.mark.parametrize(
    ("change", "is_refused"),
    [
        ({}, False),
        ({"checksum": f"sha256:{DIGEST.upper()}"}, False),
        ({"checksum": "b" * 64}, True),
        ({"archive": "absent.tar.zst"}, True),
        ({"archive": "sha256sum.txt"}, True),
        ({"release_url": "no address"}, True),
    ],
)
def test_a_release_must_be_there_with_its_checksum(installation, change, is_refused):
    assert bool(ollama_installation.release_problems("a", installation | change)) == is_refused


def test_an_installed_release_needs_no_address(installation, tmp_path):
    (tmp_path / "home/bin").mkdir(parents=True)
    (tmp_path / "home/bin/ollama").touch()

    assert ollama_installation.release_problems("a", installation | {"archive": "absent"}) == []


@pytest.mark.parametrize(
    ("store", "cause"),
    [
        ("file/store", "is not a folder"),
        ("/usr/share/models", "is read-only"),
        ("private", "does not belong to"),
        ("private/store", "is closed to"),
    ],
)
def test_an_unusable_store_is_refused(tmp_path, store, cause):
    (tmp_path / "file").touch()
    (tmp_path / "private").mkdir(mode=0o700)

    (found,) = ollama_installation.store_problems("a", tmp_path / store, "no-such-account")

    assert cause in found["measured"]
