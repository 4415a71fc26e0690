"""Getting files into the store: from the owner's folders and from the Hub. And getting them out again."""

import errno
import os
import shutil
import subprocess
import time
from pathlib import Path

import huggingface_hub
import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.models import (
    catalogue,
    download,
    folders,
    gathering,
    proofs,
    publishing,
    removal,
    store,
)
from ansible_collections.sparkrig.cluster.plugins.module_utils.models.hub import Hub
from builders import names
from lab.standins import fake_model

SHARD = 3 * 2**20


@pytest.fixture
def original(hub):
    return fake_model.make(hub.root / "lab/small", 2, SHARD)


@pytest.fixture
def listing(hub, original):
    return Hub(hub.endpoint).listing("lab/small")


@pytest.fixture
def gather(model_node, listing, progress):
    def run(afresh=False, entries=({"key": "lab/small", "listing": listing},), sought=()):
        return gathering.gather("a", model_node, entries, sought, [], afresh, progress)

    return run


@pytest.fixture
def fetch(hub, model_node, listing, progress, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    # The client's pauses between its tries.
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 2**20)
    pairs = zip(store.items_of(model_node.store, listing), listing["files"], strict=True)
    downloads = [
        {"item": i, "source": "lab/small", "revision": listing["revision"], "path": f["path"]} for i, f in pairs
    ]
    return lambda: download.download_all("a", Hub(hub.endpoint), downloads, progress)


def make_cache(cache, original, listing, shared):
    """As huggingface_hub lays it out, before and since its shared blobs."""
    repository = cache / "hub/models--lab--small"
    for folder in (repository / "blobs", repository / "refs", snapshot := repository / "snapshots" / original.name):
        folder.mkdir(parents=True)
    (repository / "refs/main").write_text(original.name + "\n")
    for number, file in enumerate(listing["files"]):
        blob = repository / "blobs" / file["digest"]
        if shared and file["path"].endswith(".safetensors"):
            (cache / "hub/blobs/aa").mkdir(parents=True, exist_ok=True)
            blob.symlink_to(f"../../blobs/aa/{number:a>64}")
        shutil.copy(original / file["path"], blob.resolve())
        (snapshot / file["path"]).symlink_to(f"../../blobs/{file['digest']}")
    return snapshot


def state_of(folder):
    return {
        p: (p.lstat().st_mode, p.lstat().st_size, p.lstat().st_mtime_ns, p.lstat().st_uid) for p in folder.rglob("*")
    }


def shards(model_node, listing):
    return sorted(store.folder_of(model_node.store, listing).glob("*.safetensors"))


def alter(path):
    """Leaves the size and the mtime as they were."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        with path.open("r+b") as stream:
            stream.seek(5000)
            stream.write(b"altered")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("shared", [False, True])
def test_the_owners_cache_is_used_in_place_and_left_as_it_is(tmp_path, model_node, original, listing, gather, shared):
    cache = tmp_path / "home/me/.cache/huggingface"
    snapshot = make_cache(cache, original, listing, shared)
    before = state_of(cache)

    gather()

    assert store.is_whole(model_node.store, listing)
    assert all(
        shard.samefile(snapshot / shard.name) and not shard.is_symlink() for shard in shards(model_node, listing)
    )
    assert state_of(cache) == before
    assert folders.read_cached("lab/small", "", model_node.owners()) == listing
    shutil.rmtree(cache)
    assert len(gather()["holds"]) == len(listing["files"])


def test_a_damaged_file_of_the_owners_is_neither_taken_nor_touched(tmp_path, model_node, original, listing, gather):
    snapshot = make_cache(tmp_path / "root/.cache/huggingface", original, listing, shared=True)
    alter(damaged := snapshot / "model-00002-of-00002.safetensors")
    content = damaged.read_bytes()

    assert [Path(target).name for target in gather()["partial_bytes"]] == [damaged.name]
    assert damaged.read_bytes() == content


def test_a_node_that_only_supplies_its_peers_gets_nothing_in_its_store(tmp_path, model_node, original, listing, gather):
    shutil.copytree(original, tmp_path / "home/me/.lmstudio/models/lab/small")

    holds = gather(entries=[], sought=store.items_of(model_node.store, listing))["holds"]

    assert (len(holds), model_node.store.exists()) == (len(listing["files"]), False)


def test_a_download_is_a_cache_that_the_real_client_reads_offline(hub, model_node, original, listing, fetch):
    assert fetch() == []
    publishing.publish("a", model_node, [{"key": "lab/small", "listing": listing}], {})

    found = huggingface_hub.snapshot_download("lab/small", cache_dir=model_node.store / "hub", local_files_only=True)

    assert all((Path(found) / f["path"]).read_bytes() == (original / f["path"]).read_bytes() for f in listing["files"])
    assert hub.served() == listing["description"]["weights_bytes"]


def test_a_broken_download_names_no_file_and_goes_on_where_it_stopped(hub, model_node, listing, fetch, monkeypatch):
    monkeypatch.setattr(download, "FILES_AT_ONCE", 1)
    (hub.root / "stop-after").write_text(str(2 * 2**20))

    found = fetch()

    assert (names(found), shards(model_node, listing), "s1gned" in str(found)) == (
        [("download_failed", "a")],
        [],
        False,
    )
    (hub.root / "stop-after").unlink()
    assert (fetch(), store.is_whole(model_node.store, listing)) == ([], True)
    assert hub.served() == listing["description"]["weights_bytes"]


def test_a_download_with_a_wrong_hash_is_thrown_away(hub, model_node, listing, fetch):
    (hub.root / "corrupt").write_text("1")

    assert "does not have the hash" in fetch()[0]["measured"]
    assert list(model_node.store.rglob("*safetensors")) + list(model_node.store.rglob("*.partial")) == []


@pytest.mark.parametrize("damage", [alter, lambda path: os.truncate(path, 1000)])
def test_a_damaged_shard_is_found_and_only_it_is_fetched_again(hub, model_node, listing, fetch, gather, damage):
    fetch()
    (hub.root / "served").unlink()
    damage(shard := shards(model_node, listing)[0])

    assert not store.is_whole(model_node.store, listing)
    assert names(gather()["findings"]) == [("model_file_damaged", "a")]
    assert (fetch(), store.is_whole(model_node.store, listing), hub.served()) == ([], True, shard.stat().st_size)


def test_a_rerun_hashes_nothing_unless_asked_to(model_node, listing, fetch, gather, monkeypatch):
    fetch()
    hashed, hasher = [], proofs.hasher
    monkeypatch.setattr(proofs, "hasher", lambda *arguments: hashed.append(arguments) or hasher(*arguments))

    assert (gather()["changed"], hashed) == (False, [])
    assert (gather(afresh=True)["changed"], len(hashed)) == (False, len(listing["files"]))


def test_removal_waits_for_a_reader_and_spares_the_owners_copy(
    tmp_path, model_node, original, listing, gather, program
):
    program("systemctl", "true")
    snapshot = make_cache(tmp_path / "home/me/.cache/huggingface", original, listing, shared=False)
    gather()
    asked = [{"name": "lab/small", "sources": ["lab/small"], "revision": ""}]

    with shards(model_node, listing)[0].open() as shard, subprocess.Popen(["sleep", "60"], stdin=shard) as reader:
        refused = removal.remove("a", model_node, asked, check=False)
        reader.kill()

    assert f"sleep (process {reader.pid})" in refused["findings"][0]["measured"]
    assert [(m["place"], m["whole"]) for m in catalogue.read("a", model_node)] == [
        ("sparkrig", True),
        ("Hugging Face", True),
    ]
    assert removal.remove("a", model_node, asked, check=False)["findings"] == []
    assert [(m["path"], m["whole"]) for m in catalogue.read("a", model_node)] == [(str(snapshot), True)]
    assert [path for path in model_node.store.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(("model", "users"), [("small", ["lab/small: sparkrig-transfer.service"]), ("other", [])])
def test_a_transfer_holds_only_its_own_model(tmp_path, model_node, listing, gather, program, monkeypatch, model, users):
    program("systemctl", "echo active")
    monkeypatch.setattr(removal.jobs, "FOLDER", tmp_path)
    (tmp_path / "transfer.order").write_text(f"hub/models--lab--{model}/snapshots/{listing['revision']}/config.json")
    gather()

    result = removal.remove(
        "a", model_node, [{"name": "lab/small", "sources": ["lab/small"], "revision": ""}], check=True
    )

    assert [found["measured"] for found in result["findings"]] == users


def test_a_file_that_cannot_be_checked_is_not_taken_for_a_damaged_one(model_node, listing, fetch, gather, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    fetch()
    monkeypatch.setattr(proofs, "note", fail)

    with pytest.raises(OSError, match="No space"):
        gather(afresh=True)

    assert store.is_whole(model_node.store, listing)


def test_the_owners_cache_is_refused_as_the_store(model_node, original, listing):
    make_cache(model_node.store, original, listing, shared=False)

    with pytest.raises(FindingError, match="models_search_paths"):
        store.require_own(model_node.store)
