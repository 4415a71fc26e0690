import hashlib
import http.client
import io
import os
import random
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.models import copying, images, offer, proofs, store
from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until

RAILS = [{"sender": "127.0.0.1", "receiver": "127.0.0.2"}, {"sender": "127.0.0.3", "receiver": "127.0.0.4"}]
RANGE = 1000


@pytest.fixture
def requests(monkeypatch):
    """The rail and the first byte of each request that the offer answers."""
    monkeypatch.setattr(copying, "RANGE_BYTES", RANGE)
    monkeypatch.setattr(copying, "BLOCK_BYTES", RANGE // 3)
    seen, send = [], offer._Handler._send_file

    def note(handler, path):
        seen.append((handler.client_address[0], int(handler.headers["Range"][6:].partition("-")[0])))
        send(handler, path)

    monkeypatch.setattr(offer._Handler, "_send_file", note)
    return seen


@pytest.fixture
def offering(tmp_path, model_node, progress):
    @contextmanager
    def run(*sizes):
        items, files = [], {}
        for number, size in enumerate(sizes):
            (path := tmp_path / f"shard{number}").write_bytes(content := random.Random(number).randbytes(size))
            files[digest := hashlib.sha256(content).hexdigest()] = str(path)
            items.append({"target": str(model_node.store / "sub folder" / path.name), "size": size, "digest": digest})
        with socket.create_server(("127.0.0.1", 0)) as free:
            offered = offer.Offer(RAILS, free.getsockname()[1], "secret", files)
        (serving := threading.Thread(target=offer.serve, args=("a", offered, progress))).start()
        assert wait_until(lambda: (tmp_path / "job.state").exists(), 30, 0.01)
        try:
            yield copying.Peer("a", RAILS, offered.port, "secret"), items
        finally:
            offered.idle_seconds = 0
            serving.join()

    return run


def is_right(item):
    return hashlib.sha256(Path(item["target"]).read_bytes()).hexdigest() == item["digest"]


def test_files_of_any_size_arrive_verified(offering, progress, requests):
    with offering(0, 1, RANGE, RANGE + 1, 25 * RANGE - 1) as (peer, items):
        assert copying.copy_all("b", peer, items, progress) == []

    assert all(is_right(item) and proofs.is_proven(Path(item["target"]), item["digest"]) for item in items)


def test_what_another_node_put_in_a_shared_store_is_verified_and_left(tmp_path, offering, progress, requests):
    with offering(3 * RANGE, 2 * RANGE) as (peer, (right, wrong)):
        (target := Path(right["target"])).parent.mkdir(parents=True)
        target.hardlink_to(tmp_path / "shard0")
        Path(wrong["target"]).write_bytes(bytes(2 * RANGE))

        assert copying.copy_all("b", peer, [right, wrong], progress) == []

    assert (target.samefile(tmp_path / "shard0"), is_right(wrong), len(requests)) == (True, True, 2)
    assert proofs.is_proven(target, right["digest"])


def test_one_file_takes_all_rails_and_is_not_copied_twice(offering, progress, requests):
    with offering(40 * RANGE) as (peer, items):
        copying.copy_all("b", peer, items, progress)
        copying.copy_all("b", peer, items, progress)

    assert ({rail for rail, _ in requests}, len(requests)) == ({"127.0.0.2", "127.0.0.4"}, 40)


@pytest.mark.parametrize(("damage", "first"), [(b"", 20 * RANGE), (bytes(9), 0)])
def test_a_killed_copy_resumes_unless_what_it_left_is_damaged(tmp_path, offering, progress, requests, damage, first):
    with offering(30 * RANGE) as (peer, items):
        os.write(partial := store.open_partial(items[0]), (tmp_path / "shard0").read_bytes()[: 20 * RANGE])
        os.pwrite(partial, damage, RANGE)
        os.close(partial)

        assert copying.copy_all("b", peer, items, progress) == []

    assert (is_right(items[0]), min(start for _, start in requests)) == (True, first)


@pytest.mark.parametrize(("content", "cure"), [(bytes(5 * RANGE), "models verify"), (bytes(RANGE + 5), "Run again")])
def test_a_file_that_is_wrong_at_the_sender_never_gets_its_name(tmp_path, offering, progress, requests, content, cure):
    with offering(5 * RANGE) as (peer, items):
        (tmp_path / "shard0").write_bytes(content)
        (found,) = copying.copy_all("b", peer, items, progress)

    assert (found["name"], cure in found["cure"], Path(items[0]["target"]).exists()) == ("copy_failed", True, False)


def test_disk_that_a_broken_copy_reserved_is_not_asked_for_again(tmp_path, offering, progress):
    with offering(2**20) as (peer, (item,)):
        os.truncate(tmp_path / "shard0", 5000)
        assert copying.copy_all("b", peer, [item], progress)

    assert (store.bytes_present(item), store.disk_taken(item)) == (5000, 2**20)


def test_only_the_peer_with_the_secret_gets_only_what_is_offered_and_only_while_it_runs(offering, requests):
    def ask(peer, receiver, secret, path):
        connection = peer.connection({"sender": "127.0.0.1", "receiver": receiver})
        try:
            connection.request("GET", path, headers={"Authorization": f"Bearer {secret}", "Range": "bytes=0-"})
            return connection.getresponse().status
        except (ConnectionError, http.client.HTTPException):
            return "no answer"
        finally:
            connection.close()

    with offering(10) as (peer, items):
        file = f"/files/{items[0]['digest']}"
        tries = [("127.0.0.2", "secret", file), ("127.0.0.9", "secret", file), ("127.0.0.2", "guess", file)]
        answers = [ask(peer, *one) for one in [*tries, ("127.0.0.2", "secret", "/files/../shard0")]]

    assert [*answers, ask(peer, *tries[0])] == [206, "no answer", 403, 404, "no answer"]


def test_an_image_has_the_same_content_in_both_of_dockers_stores():
    common = {"Architecture": "arm64", "RootFS": {"Layers": ["sha256:1"]}}
    classic = common | {"Id": "sha256:a", "Config": {"Env": ["A=1"], "User": "", "Labels": None, "Hostname": ""}}
    containerd = common | {"Id": "sha256:b", "Config": {"Env": ["A=1"], "Labels": {}}}
    others = [classic | {"RootFS": {"Layers": ["sha256:2"]}}, classic | {"Config": {"Env": ["A=2"]}}]

    assert images.content_of(classic) == images.content_of(containerd) not in map(images.content_of, others)


def test_an_image_that_docker_could_not_unpack_is_a_fault_and_is_removed(tmp_path, progress, program, monkeypatch):
    script = f'load) cat > /dev/null; echo "Error unpacking image: no space";; rmi) touch {tmp_path}/removed;;'
    program("docker", f"case $1 in {script} esac")
    monkeypatch.setattr(images, "inspect", lambda _: {"content": "c"})
    monkeypatch.setattr(copying.Peer, "get", lambda *_: io.BytesIO(b"layers"))

    with pytest.raises(FindingError, match="no space"):
        images.receive(copying.Peer("a", RAILS, 1, ""), "lab/engine", "c", progress)

    assert (tmp_path / "removed").exists()
