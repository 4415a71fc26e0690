"""The check of a rank's weights before its start."""

import hashlib
import json
import os
import threading
from pathlib import Path

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.models import gathering, ollama_manifests, proofs, store
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import ollama_sources
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import container, rank, weights
from builders import names

CONTENT = b"sound weights"
DIGEST = hashlib.sha256(CONTENT).hexdigest()


def put_in_store(places, source="lab/model"):
    listed = [{"path": name, "size": len(CONTENT), "digest": DIGEST} for name in ("one", "two")]
    entry = {"key": source, "listing": {"source": source, "revision": "1" * 40, "files": listed}}
    (folder := store.folder_of(places.store, entry["listing"])).mkdir(parents=True)
    for name in ("one", "two"):
        (folder / name).write_bytes(CONTENT)
        proofs.digest_of(folder / name)
    store.enter(places.store, entry)
    store.publish(places.store, source, entry["listing"])
    return folder, entry


def overwrite(path):
    """Leaves the inode, the size and the mtime as they were."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(bytes(len(CONTENT)))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def spec(declare, model_node):
    return declare(layout="replicas") | {"model_folder": str(put_in_store(model_node)[0])}


def test_only_a_changed_file_is_hashed_and_only_once(spec, monkeypatch):
    hashed, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda file, kind: hashed.append(file.name) or file_digest(file, kind))
    assert weights.check(spec) == []
    assert hashed == []

    os.utime(touched := Path(spec["model_folder"], "two"), (1, 1))

    assert weights.check(spec) == []
    assert weights.check(spec) == []
    assert list(map(str, hashed)) == [str(touched)]


@pytest.mark.parametrize(
    ("harm", "words"),
    [(overwrite, "has other content"), (Path.unlink, "is missing"), (lambda path: os.truncate(path, 3), "has 3 bytes")],
)
def test_damage_is_named_and_the_gathering_of_a_run_repairs_it(declare, model_node, progress, harm, words):
    folder, entry = put_in_store(model_node)
    spec = declare(layout="replicas") | {"model_folder": str(folder)}
    (spare := model_node.store.parent / "spare").mkdir()
    (spare / "one").write_bytes(CONTENT)
    harm(folder / "one")

    (found,) = weights.check(spec)

    assert found["measured"].startswith(f"{folder / 'one'} {words}")
    assert not store.is_whole(model_node.store, entry["listing"])
    gathering.gather("a", model_node, [entry], [], [str(spare)], False, progress)
    assert weights.check(spec) == []


def test_a_link_to_the_owners_file_is_followed(declare, model_node, tmp_path):
    folder, _ = put_in_store(model_node, "/home/me/model")
    spec = declare(layout="replicas") | {"model_folder": str(folder)}
    (folder / "one").rename(tmp_path / "theirs")
    (folder / "one").symlink_to(tmp_path / "theirs")
    assert weights.check(spec) == []

    overwrite(tmp_path / "theirs")

    assert "your own /home/me/model" in weights.check(spec)[0]["cure"]


def test_a_store_that_is_not_mounted_is_not_served_from(spec, model_node):
    model_node.store.rename(model_node.store.with_name("elsewhere"))

    assert weights.check(spec)[0]["measured"] == f"{spec['model_folder']} is missing"


def test_a_built_engine_is_checked_too(spec, tmp_path):
    (built := tmp_path / "built").mkdir()
    (built / "rank0.engine").write_bytes(CONTENT)
    item = {"target": str(built / "rank0.engine"), "size": len(CONTENT), "digest": DIGEST}
    (tmp_path / "built.json").write_text(json.dumps({"items": [item]}))
    spec["process"]["docker_options"].append(container.mount(built, "/engines/chat"))
    assert weights.check(spec) == []

    overwrite(built / "rank0.engine")

    assert names(weights.check(spec)) == [("weights_damaged", "a")]


def test_a_rank_keeps_replying_during_a_long_hash(spec, monkeypatch):
    monkeypatch.setattr(weights, "REPLY_SECONDS", 0.01)
    overwrite(Path(spec["model_folder"], "one"))
    may_end, file_digest = threading.Event(), hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *given: may_end.wait(30) and file_digest(*given))
    own = rank.Rank(spec)

    for _ in range(3):
        assert own.call("take_turn", spec_id=spec["id"]) == {"awaited": "changed weights to be hashed on a"}
    may_end.set()
    monkeypatch.setattr(weights, "REPLY_SECONDS", 30)
    assert names(own.call("take_turn", spec_id=spec["id"])["findings"]) == [("weights_damaged", "a")]


@pytest.mark.parametrize(("is_shared", "found"), [(False, []), (True, [("weights_damaged", "a")])])
def test_ollama_loses_a_damaged_blob_and_gets_it_again_only_from_sound_files(declare, model_node, is_shared, found):
    folder, _ = put_in_store(model_node)
    spec, ollama = declare(engine="ollama", model="lab/model", layout="replicas"), model_node.ollama_store
    stored = ollama_sources.stored_name("lab/model", folder)
    spec["ollama"] |= {"stored": stored, "store": str(ollama)}
    # Ollama takes a manifest with a wrong size, so that is no damage.
    layer = {"digest": f"sha256:{DIGEST}", "size": 1, "mediaType": "application/vnd.ollama.image.model"}
    for name in (stored.replace(":", "/"), "library/chat/latest", "library/theirs/latest"):
        (path := ollama / "manifests/registry.ollama.ai" / name).parent.mkdir(parents=True)
        path.write_text(json.dumps({"layers": [layer], "config": layer}))
    (blob := ollama_manifests.blob_path(ollama, layer["digest"])).parent.mkdir()
    if is_shared:
        blob.hardlink_to(folder / "one")
    else:
        blob.write_bytes(CONTENT)
    assert weights.check(spec) == []
    assert len(ollama_manifests.read_all(ollama)) == 3

    overwrite(blob)

    assert names(weights.check(spec)) == found
    assert not blob.exists()
    assert [one.name for one in ollama_manifests.read_all(ollama)] == ["theirs:latest"]
