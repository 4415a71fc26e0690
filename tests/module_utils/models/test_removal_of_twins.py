"""Removing a model when the node has the same weights from another source."""

import json
import subprocess

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.host import units
from ansible_collections.sparkrig.cluster.plugins.module_utils.models import ollama_manifests, removal, sources, store
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import (
    engine_unit,
    local_models,
    ollama_sources,
    spec,
)

HUB, LOCAL, DIGEST = "lab/small:Q4_0", "/home/me/small.gguf", "ab" * 32


def stored_name(source):
    return f"{ollama_sources.name_prefix(source)}:0123456789ab"


class Node:
    def __init__(self, places):
        self.places = places
        self.blob = ollama_manifests.blob_path(places.ollama_store, f"sha256:{DIGEST}")
        self.blob.parent.mkdir(parents=True)
        self.blob.write_text("GGUF")
        listing = {"source": HUB, "revision": "c" * 40, "files": [{"path": "small.gguf", "size": 4, "digest": DIGEST}]}
        entry = store.entry_path(places.store, listing)
        entry.parent.mkdir(parents=True)
        entry.write_text(json.dumps({"key": HUB, "listing": listing}))

    def add_manifest(self, name):
        path = self.places.ollama_store / "manifests/registry.ollama.ai" / name.replace(":", "/")
        path.parent.mkdir(parents=True)
        layer = {"mediaType": "application/vnd.ollama.image.model", "digest": f"sha256:{DIGEST}", "size": 4}
        path.write_text(json.dumps({"layers": [layer], "config": {"digest": "sha256:00", "size": 1}}))

    def import_model(self, source):
        self.add_manifest(stored_name(source))
        if source.startswith("/"):
            local_models.note_import(source)

    def serve(self, source):
        self.add_manifest("library/chat:latest")
        (units.FOLDER / engine_unit.name_of("chat")).touch()
        served = {"source": source, "stored": stored_name(source)}
        spec.path_of("chat").write_text(json.dumps({"checks": {}, "ollama": served}))

    def remove(self, source):
        result = removal.remove("a", self.places, [{"name": source, "sources": [source], "revision": ""}], check=False)
        return [found["measured"] for found in result["findings"]]

    def manifests(self):
        return {one.name for one in ollama_manifests.read_all(self.places.ollama_store)}


@pytest.fixture
def node(tmp_path, model_node, program, monkeypatch):
    program("systemctl", "true")
    monkeypatch.setattr(units, "FOLDER", tmp_path)
    monkeypatch.setattr(spec, "FOLDER", tmp_path)
    return Node(model_node)


@pytest.mark.parametrize(("serving", "unused"), [(LOCAL, HUB), (HUB, LOCAL)])
def test_the_unused_one_goes_and_its_twin_goes_on_serving(node, serving, unused):
    node.import_model(HUB)
    node.import_model(LOCAL)
    node.serve(serving)

    assert node.remove(unused) == []
    assert node.manifests() == {stored_name(serving), "chat:latest"}
    assert node.blob.exists()


def test_an_import_that_nothing_serves_stays_since_the_owners_file_may_be_gone(node):
    node.import_model(LOCAL)

    assert node.remove(HUB) == []
    assert list(store.entries(node.places.store)) == []
    assert node.manifests() == {stored_name(LOCAL)}
    assert node.blob.exists()


@pytest.mark.parametrize("spelling", [HUB, "hf://lab/small:q4_0"])
def test_a_model_that_serves_is_refused_under_any_spelling(node, spelling):
    node.import_model(spelling)
    node.serve(spelling)

    assert node.remove(HUB) == [f"{HUB}: deployment chat"]


def test_a_deployment_whose_spec_is_damaged_counts_as_a_user(node):
    node.import_model(HUB)
    node.serve(HUB)
    spec.path_of("chat").write_text("")

    assert node.remove(HUB) == [f"{HUB}: deployment chat"]


@pytest.mark.parametrize(("place", "is_refused"), [("store", True), ("link-to-store", True), ("owners-cache", False)])
def test_only_a_process_that_names_the_stores_own_folder_holds_it(tmp_path, node, place, is_refused):
    folder = sources.folder_of(HUB, "c" * 40)
    (node.places.store / folder).mkdir(parents=True)
    (tmp_path / "owners-cache" / folder).mkdir(parents=True)
    (tmp_path / "link-to-store").symlink_to(node.places.store)
    command = ["sh", "-c", "echo started; read line", f"--model={tmp_path / place / folder}"]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as engine:
        engine.stdout.readline()
        users = node.remove(HUB)

    assert users == ([f"{HUB}: sh (process {engine.pid})"] if is_refused else [])
