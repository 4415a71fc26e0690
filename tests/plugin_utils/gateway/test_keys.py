"""Keys from the controllers' folders, through a node's store, into a real HAProxy."""

import errno
import json
import os
import shutil
import signal
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import (
    gateway,
    gateway_setup,
    key_store,
    ledger,
    managed_files,
    records,
)
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.key_book import KeyBook
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway import key_keeping, keys
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.keyring import NOTES, Keyring
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.values import BadValueError
from lab.local_gateway import KEY, LocalGateway
from lab.machine import unpacked_program

OWN = "a-key-of-my-own-0123"
PLACE = {"node": "a", "port": 4000, "inner_port": 4001, "url": "http://a:4000/v1"}


class Node:
    def __init__(self, running):
        self.running, self.record = running, Path(records.path_of(gateway.RECORD))

    def admits(self, key):
        try:
            urllib.request.urlopen(urllib.request.Request(f"{self.running.url}/v1/models", headers={"x-api-key": key}))
        except urllib.error.HTTPError as error:
            assert error.code == 401  # noqa: PT017
            return False
        return True

    def names(self):
        return sorted(key_store.apply("a", {}, check=True)["admitted"].values())


class Controller:
    """It does what the actions do, in steps that a test can interleave or leave out."""

    def __init__(self, folder):
        self.ring = Keyring.beside(str(folder / "sparks.lock.yml"))

    def known(self):
        return key_keeping.gathered(self.ring, [key_store.read().record])

    def begin_up(self, declared=None):
        known = self.known().declaring(keys.declared_digests(declared or {}))
        book, _ = key_keeping.for_a_run(self.ring, known, {"url": PLACE["url"]}, for_page=False)
        return key_store.Request(known=book.record, declared=book.declared, place=PLACE)

    def begin(self, add=(), revoke=()):
        return key_keeping.request_for(self.ring, self.known(), add, revoke, check=False)

    def finish(self, request):
        outcome = key_store.apply("a", request, check=False)
        assert outcome["findings"] == []
        assert key_keeping.remember(self.ring, KeyBook.of_record(outcome["book"]), {}) == []

    def up(self, declared=None):
        self.finish(self.begin_up(declared))

    def add(self, name):
        self.finish(self.begin(add=[name]))
        return self.ring.keys()[name]

    def revoke(self, name):
        self.finish(self.begin(revoke=[name]))


@pytest.fixture
def node(tmp_path, monkeypatch, node_state):
    with LocalGateway() as running:
        running.serve([])
        for name in ("SOCKETS", "SETTINGS"):
            monkeypatch.setattr(gateway, name, running.folder)
        monkeypatch.setattr(gateway, "KEYS", running.folder / "keys.map")
        monkeypatch.setattr(records, "FOLDER", tmp_path / "records")
        monkeypatch.setattr(key_store, "LOCK", tmp_path / "keys.lock")
        # Only root can give a file to root.
        monkeypatch.setattr(managed_files.files.os, "fchown", lambda *_: None)
        key_store.write(KeyBook(), PLACE, for_haproxy=True)
        assert key_store.enforce("a", KeyBook()) == []
        yield Node(running)


@pytest.fixture
def first(tmp_path, node):
    (controller := Controller(tmp_path / "first")).up()
    return controller


@pytest.fixture
def second(tmp_path, first):
    return Controller(tmp_path / "second")


def test_the_first_key_is_made_once_is_private_and_survives_wiped_nodes(node, first, tmp_path):
    key = first.ring.keys()["default"]
    key_store.write(KeyBook(), PLACE, for_haproxy=True)
    key_store.enforce("a", KeyBook())

    first.up()

    assert first.ring.keys() == {"default": key}
    assert node.admits(key)
    assert first.ring.path_of("default").stat().st_mode & 0o777 == 0o600
    assert (tmp_path / "first/.sparkrig/.gitignore").read_text() == "*\n"
    assert Keyring.all_of(tmp_path / "first/sparks.yml") == [first.ring]


def test_keys_that_are_added_at_once_all_work(node, first, second):
    requests = [(one, one.begin(add=[f"k{n}"])) for n, one in enumerate([first, second] * 4)]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda pair: pair[0].finish(pair[1]), requests))

    made = first.ring.keys() | second.ring.keys()
    assert sorted(made) == node.names() == ["default", *(f"k{n}" for n in range(8))]
    assert all(map(node.admits, made.values()))


def test_of_two_that_add_one_name_at_once_the_later_is_refused_and_its_key_never_works(node, first, second):
    late = second.begin(add=["agent"])
    key = first.add("agent")

    with pytest.raises(FindingError, match="there is a key agent already"):
        second.finish(late)
    second.up()

    assert node.admits(key)
    assert node.names() == ["agent", "default"]


def test_a_run_that_read_the_nodes_earlier_undoes_no_revocation_and_drops_no_key(node, first, second):
    revoked = first.add("old")
    overlapping = first.begin_up({"vault": OWN})
    second.revoke("old")
    added = second.add("new")

    first.finish(overlapping)

    assert not node.admits(revoked)
    assert node.admits(added)
    assert node.admits(OWN)
    assert not first.ring.path_of("old").exists()


@pytest.mark.parametrize("reached_the_node", [False, True])
def test_an_add_that_was_killed_can_be_repeated(node, first, reached_the_node):
    request = first.begin(add=["agent"])
    if reached_the_node:
        key_store.apply("a", request, check=False)

    assert node.admits(first.add("agent"))
    assert node.names() == ["agent", "default"]


def test_a_revocation_can_be_repeated_and_the_name_used_again(node, first):
    old = first.add("agent")
    first.revoke("agent")
    first.revoke("agent")

    assert node.admits(first.add("agent"))
    assert not node.admits(old)


@pytest.mark.parametrize("damage", ["", "{", '{"format": 1}', '{"format": 1, "keys": [], "revoked": 3}'])
@pytest.mark.parametrize("damaged", ["record", "map"])
def test_a_damaged_file_on_the_node_loses_no_key_and_no_revocation(node, first, second, tmp_path, damaged, damage):
    revoked, kept = first.add("old"), second.add("other")
    shutil.copytree(tmp_path / "first", tmp_path / "backup")
    first.revoke("old")
    (node.record if damaged == "record" else gateway.KEYS).write_text(damage)

    key_store.restore("gateway")
    assert keys.digest_of(kept) in KeyBook.of_map(gateway.KEYS.read_text()).admitted
    Controller(tmp_path / "backup").up()

    assert node.admits(kept)
    assert not node.admits(revoked)
    assert node.names() == ["default", "other"]


def test_damaged_files_on_the_controller_make_no_key_and_stop_no_revocation(node, first):
    key = first.add("agent")
    first.ring.path_of("agent").write_text("sk-")
    (first.ring.folder / NOTES).write_text("{")

    first.up()
    assert node.admits(key)
    assert not node.admits("sk-")
    first.revoke("agent")

    assert not node.admits(key)


def test_two_controllers_keys_of_one_name_both_work_after_a_wipe(node, first, second):
    key_store.write(KeyBook(), PLACE, for_haproxy=True)
    key_store.enforce("a", KeyBook())

    second.up()
    first.up()

    assert all(node.admits(one.ring.keys()["default"]) for one in (first, second))
    assert len(node.names()) == 2


def test_a_declared_key_is_listed_and_kept_by_another_inventory_and_lasts_while_it_is_declared(node, first, second):
    first.up({"vault": OWN})

    second.add("agent")
    assert node.names() == ["agent", "default", "vault"]
    assert node.admits(OWN)
    first.up()

    assert not node.admits(OWN)


def test_a_declared_key_that_is_revoked_stays_refused_and_a_run_says_so(node, first):
    first.up({"vault": OWN})
    first.revoke("vault")

    first.up({"vault": OWN})

    assert not node.admits(OWN)
    assert [one["name"] for one in key_keeping.revoked_though_declared(key_store.read())] == ["key_revoked"]


def test_revoking_a_declared_name_covers_its_earlier_values(node, first, second):
    first.up({"ci": OWN})
    first.up({"ci": f"{OWN}-new"})
    first.revoke("ci")

    second.up({"ci": OWN})

    assert not node.admits(OWN)


def test_a_made_key_that_a_declared_one_replaced_in_release_0_8_1_stays_out_of_use(node, first):
    old = first.ring.keys()["default"]
    node.record.write_text(json.dumps({"format": 1, **PLACE, "keys": {"default": keys.digest_of(old)}, "revoked": []}))
    gateway.KEYS.write_text(f"{keys.digest_of(OWN)} default\n")

    first.up({"default": OWN})

    assert node.admits(OWN)
    assert not node.admits(old)


def test_a_damaged_ledger_or_a_full_disk_holds_up_no_revocation(node, first, monkeypatch):
    one, other = first.add("one"), first.add("other")
    ledger.LEDGER.write_text("{")
    first.revoke("one")
    assert not node.admits(one)

    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(key_store.files, "write_atomically", refuse)
    outcome = key_store.apply("a", {"revoke": ["other"]}, check=False)

    assert not node.admits(other)
    assert keys.digest_of(other) in outcome["book"]["revoked"]
    assert {found["name"] for found in outcome["findings"]} == {"keys_not_stored"}


def test_the_files_of_release_0_8_1_keep_their_made_and_declared_keys(node, tmp_path):
    made, declared = keys.digest_of(KEY), keys.digest_of(OWN)
    node.record.write_text(json.dumps({"format": 1, **PLACE, "keys": {"default": made}, "revoked": ["0" * 64]}))
    gateway.KEYS.write_text(f"{made} default\n{declared} vault\n")

    Controller(tmp_path).add("agent")

    assert node.admits(KEY)
    assert key_store.read().declared == {"vault": declared}
    assert key_store.read().revoked == {"0" * 64}
    assert key_store.read_place() == PLACE


@pytest.mark.parametrize(
    "change", [{"add": ["../a"]}, {"revoke": ["nobody"]}, {"add": ["vault"]}, {"add": ["default"]}]
)
def test_what_cannot_be_done_is_refused_and_changes_nothing(node, first, change):
    first.up({"vault": OWN})
    before = first.ring.keys()

    with pytest.raises((BadValueError, FindingError)):
        first.finish(first.begin(**change))

    assert node.names() == ["default", "vault"]
    assert first.ring.keys() == before


def test_a_gateway_that_hangs_fails_the_revocation(node, first, monkeypatch):
    monkeypatch.setattr(key_store, "ANSWER_SECONDS", 1)
    monkeypatch.setattr(key_store, "_is_stopped", lambda: False)
    master, request = node.running.processes[gateway.SETTINGS / "gateway.cfg"].pid, first.begin(revoke=["default"])
    worker = int(Path(f"/proc/{master}/task/{master}/children").read_text())
    os.kill(worker, signal.SIGSTOP)
    try:
        (found,) = key_store.apply("a", request, check=False)["findings"]
    finally:
        os.kill(worker, signal.SIGCONT)

    assert found["name"] == "gateway_down"
    assert found["severity"] == "fault"
    assert [one["measured"] for one in key_store.troubles("a")] == ["it admits default"]


def test_settings_that_haproxy_refuses_do_not_replace_the_good_ones(node, program):
    haproxy, environment = unpacked_program("haproxy", "usr/sbin/haproxy")
    program("haproxy", f'exec env {" ".join(f"{name}={value}" for name, value in environment.items())} {haproxy} "$@"')
    good = (gateway.SETTINGS / "gateway.cfg").read_text()
    gateway_setup.check_settings("a", {"gateway.cfg": good})

    with pytest.raises(FindingError, match="no-such-word"):
        gateway_setup.apply(
            "a", {"gateway.cfg": f"{good}    no-such-word\n"}, {"place": PLACE}, rewritten=False, check=False
        )

    assert (gateway.SETTINGS / "gateway.cfg").read_text() == good
