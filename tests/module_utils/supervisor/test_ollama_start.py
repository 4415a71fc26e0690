"""How Ollama is given its model and watched, with the lab's stand-in on loopback."""

import json
import os
import shutil
import subprocess
import threading
from http.server import HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.models import ollama_manifests, sources
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import (
    engine_unit,
    last_good,
    ollama_sources,
    ollama_survey,
)
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import (
    activity,
    engine_log,
    ollama,
    prompt_cache,
)
from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until
from builders import names
from lab.standins.ollama import Ollama

SOURCE = "stand-in:1"
STORED = ollama_sources.stored_name(SOURCE, None)


@pytest.fixture
def spec(declare, tmp_path, monkeypatch):
    monkeypatch.setattr(Ollama, "store", tmp_path / "offered", raising=False)
    monkeypatch.setattr(ollama.resources, "DROP_CACHES", tmp_path / "drop_caches")
    monkeypatch.setattr(ollama.resources.os, "sync", lambda: None)
    monkeypatch.setattr(engine_unit, "installed_deployments", lambda: ["chat"])
    with HTTPServer(("127.0.0.1", 0), Ollama) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        spec = declare(engine="ollama", model=SOURCE, layout="replicas", port=server.server_port)
        spec["ollama"] |= {"stored": STORED, "store": str(tmp_path)}
        spec["checks"]["reserve_gib"] = 0
        yield spec
        server.shutdown()


def offered():
    return set(json.loads(Ollama.store.read_text()))


def survey(spec, monkeypatch, model, check=False):
    last_good.keep(spec)
    monkeypatch.setattr(ollama_survey.status, "current", lambda _: ({"state": "ready"}, False))
    wanted = [{"name": "chat", "model": model, "revision": ""}]
    return ollama_survey.take("a", wanted, Ollama.store.parent, 5, gpu=False, check=check)


def test_a_start_pulls_names_and_loads_the_model_and_learns_its_task(spec):
    found = ollama.give_model(spec, print)

    assert (offered(), spec["task"], set(names(found))) == ({STORED, "chat:latest"}, "chat", {("model_on_cpu", "a")})


def test_going_back_never_imports_other_files_under_the_old_name(spec, tmp_path):
    (path := tmp_path / "model.gguf").write_text("first")
    spec["ollama"] |= {"source": str(path), "stored": ollama_sources.stored_name(str(path), path)}
    path.write_text("the second")

    with pytest.raises(FindingError, match="has changed since"):
        ollama.give_model(spec, print)


@pytest.mark.parametrize(
    ("model", "check", "is_fetched"), [(SOURCE, False, True), (SOURCE, True, False), ("x:1", False, False)]
)
def test_the_serving_one_fetches_the_next_model_and_leaves_a_failure_to_the_start(
    spec, monkeypatch, model, check, is_fetched
):
    Ollama.store.write_text(json.dumps({"chat:latest": {"details": {"parent_model": "source/old:1"}}}))
    spec["ollama"]["stored"] = "source/old:1"

    result = survey(spec, monkeypatch, model, check)

    assert (result["changed"], STORED in offered(), result["findings"]) == (is_fetched, is_fetched, [])
    assert not result["held"]["chat"]["is_lost"]


def test_a_model_that_is_listed_and_lacks_a_file_is_lost(spec, monkeypatch, tmp_path):
    ollama.give_model(spec, print)
    config, weights = ({"mediaType": "", "digest": f"sha256:{digit * 64}", "size": 0} for digit in "01")
    manifest = tmp_path / "manifests" / sources.LIBRARY / STORED.replace(":", "/")
    blobs = [ollama_manifests.blob_path(tmp_path, layer["digest"]) for layer in (config, weights)]
    for path in (manifest, *blobs):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"config": config, "layers": [weights]}))
    assert not survey(spec, monkeypatch, SOURCE)["held"]["chat"]["is_lost"]

    blobs[1].unlink()

    assert survey(spec, monkeypatch, SOURCE)["held"]["chat"]["is_lost"]


def test_the_last_good_model_counts_as_in_use(spec):
    last_good.keep(spec)

    assert (last_good.users_in_ollama([STORED]), last_good.users_in_ollama(["source/other:1"])) == (["chat"], [])


def test_deleted_files_stand_for_what_was_last_imported_from_them(model_node):
    source, store = "/gone/model.gguf", model_node.ollama_store
    with pytest.raises(ollama_sources.SourceError, match="does not exist"):
        ollama_sources.current_name(source, "", store)
    (folder := store / "manifests/registry.ollama.ai" / ollama_sources.name_prefix(source)).mkdir(parents=True)
    for tag, moment in (("a", 1), ("b", 3), ("c", 2)):
        (folder / tag).write_text(json.dumps({"layers": [], "config": {"digest": "sha256:0", "size": 1}}))
        os.utime(folder / tag, (moment, moment))

    assert ollama_sources.current_name(source, "", store) == f"{ollama_sources.name_prefix(source)}:b"
    last_served = f"{ollama_sources.name_prefix(source)}:a"
    assert ollama_sources.current_name(source, "", store, last_served) == last_served


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="this kernel does not count reads")
def test_reading_weights_is_a_sign_of_work(tmp_path, monkeypatch):
    with subprocess.Popen([shutil.copy("/bin/cat", tmp_path / "ollama"), "/dev/zero"], stdout=subprocess.DEVNULL) as it:
        monkeypatch.setattr(
            activity.units, "of_process", lambda pid: engine_unit.name_of("chat") * (pid == str(it.pid))
        )
        before = activity.reading("chat")
        has_moved = wait_until(lambda: activity.reading("chat") != before, 30)
        it.kill()

    assert (has_moved, activity.reading("other")) == (True, 0)


@pytest.fixture
def asking(spec, monkeypatch):
    """Returns whether each round's question is real, given how many clients were answered before it."""
    ollama.give_model(spec, print)
    log, it = engine_log.EngineLog(), SimpleNamespace(now=0, clients={}, is_in_doubt=False)
    monkeypatch.setattr(activity, "clients", lambda _: it.clients)
    sparing = prompt_cache.Sparing(spec, lambda: log.ollama_requests, lambda: it.now)

    def is_real(clients):
        log.take('[GIN] 2026/01/01 - 10:00:00 | 200 |  1.2ms |  127.0.0.1 | GET      "/v1/models"')
        for _ in range(1 + clients):
            log.take('[GIN] 2026/01/01 - 10:00:00 | 200 |  1.2s |  127.0.0.1 | POST     "/v1/chat/completions"')
        it.now += 30
        return sparing.answer(it.is_in_doubt) is None

    it.rounds = lambda *counts: [is_real(count) for count in counts]
    return it


def test_a_clients_cached_prompt_is_spared_for_a_quarter_of_an_hour(asking):
    assert asking.rounds(0, 0, 1, *[0] * 31) == [True, True, *[False] * 30, True, True]


@pytest.mark.parametrize(
    ("news", "is_real"),
    [
        ({"is_in_doubt": True}, True),
        ({"clients": {"waiting": activity.Client(0, 90, 31000, 31000)}}, True),
        ({"clients": {"answered": activity.Client(500, 90, 31000, 30500)}}, False),
    ],
)
def test_but_not_after_an_error_or_while_a_client_waits(asking, news, is_real):
    assert asking.rounds(0, 1) == [True, False]
    vars(asking).update(news)

    assert asking.rounds(0) == [is_real]
