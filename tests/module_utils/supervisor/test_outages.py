"""A real head and rank meet a stopped Docker, a full disk and damaged weights. Docker and systemd are scripts."""

import contextlib
import errno
import hashlib
import json
import os
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import files, records
from ansible_collections.sparkrig.cluster.plugins.module_utils.fabric import link_lock
from ansible_collections.sparkrig.cluster.plugins.module_utils.models import store
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import last_good, states
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import spec as specs
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import (
    container,
    head,
    incidents,
    memory_guard,
    rank,
    recovery,
    resources,
)
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor.termination import StopError
from builders import names

DOCKER = """
[ ! -e down ] || { echo "Cannot connect to the Docker daemon" >&2; exit 1; }
case $1 in
  info) pwd;;
  image) echo '{}';;
  stop) touch ended;;
  rm) rm -f ended;;
  run) echo >> starts; while [ ! -e ended ]; do sleep 0.02; done; exit 143;;
esac
"""
WEIGHTS = b"sound weights"


class Node:
    def __init__(self, folder, declare, monkeypatch):
        self.folder, self._declare, self._monkeypatch = folder, declare, monkeypatch
        self.full, self.pauses = set(), []
        listing = {"source": "lab/model", "revision": "1" * 40}
        listing["files"] = [{"path": "shard", "size": len(WEIGHTS), "digest": hashlib.sha256(WEIGHTS).hexdigest()}]
        self.shard = store.folder_of(folder / "store", listing) / "shard"
        self.shard.parent.mkdir(parents=True)
        self.shard.write_bytes(WEIGHTS)
        store.enter(folder / "store", {"key": "lab/model", "listing": listing})
        (folder / "docker-run").write_text("first")

    def declare(self, number=0, layout="replicas", budget=0, **changes):
        spec = self._declare(number, {"serving_restart_budget": budget}, layout=layout, **changes)
        spec |= {"model_folder": str(self.shard.parent), "memory_bytes": 0, "admitted": []}
        specs.path_of("chat").write_text(json.dumps(spec))
        return spec

    @property
    def starts(self):
        return files.read_text(self.folder / "starts").count("\n")

    def end_engine(self):
        (self.folder / "ended").touch()

    def stop_docker(self):
        (self.folder / "down").touch()
        self.end_engine()

    def start_docker(self):
        (self.folder / "down").unlink(missing_ok=True)
        (self.folder / "docker-run").write_text("second")

    def lead(self, *, serving=(), waiting=()):
        """Takes one step of `serving` at each readiness and one of `waiting` at each pause. Returns the last state."""
        serving, waiting = list(serving), list(waiting)

        def begin():
            if not serving:
                raise StopError
            serving.pop(0)()

        def pause(_):
            self.pauses.append(states.read("chat"))
            if not waiting:
                raise StopError
            waiting.pop(0)()

        health = SimpleNamespace(begin=begin, end=list, findings=list, note_sign=list)
        self._monkeypatch.setattr(head, "Health", lambda *_, **__: health)
        clock = SimpleNamespace(sleep=pause, time=time.time, monotonic=time.monotonic)
        self._monkeypatch.setattr(recovery, "time", clock)
        spec, termination = specs.read("chat"), SimpleNamespace(deferred=contextlib.nullcontext)
        with contextlib.suppress(StopError):
            recovery.Recovery(spec, states.Recorder("chat", spec["id"]), termination).lead()
        return states.read("chat")


@pytest.fixture
def node(declare, program, tmp_path, monkeypatch):
    made = Node(tmp_path, declare, monkeypatch)
    program("docker", f"cd {tmp_path}{DOCKER}")
    program("systemctl", f"echo ActiveState=active; echo InvocationID=$(cat {tmp_path}/docker-run)")
    for name in ("nft", "journalctl", "ss"):
        program(name, "")
    monkeypatch.setattr(container, "RUNTIME", tmp_path / "run/deployments")
    monkeypatch.setattr(resources, "START_LOCK", tmp_path / "run/start.lock")
    monkeypatch.setattr(link_lock, "LEASE", tmp_path / "run/link.lease")
    monkeypatch.setattr(incidents, "FOLDER", tmp_path / "state/incidents")
    monkeypatch.setattr(resources, "drop_page_cache", lambda _: [])
    monkeypatch.setattr(memory_guard.MemoryGuard, "begin", lambda _: None)
    monkeypatch.setattr(head, "WATCH_SECONDS", 0.05)
    monkeypatch.setattr(head.Head, "_ask_once_it_listens", lambda self: setattr(self, "_answer", {"findings": []}))

    def unless_full(make):
        def made_unless_full(**options):
            if any(Path(options["dir"]).is_relative_to(tmp_path / name) for name in made.full):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return make(**options)

        return made_unless_full

    for name in ("mkstemp", "TemporaryFile"):
        monkeypatch.setattr(tempfile, name, unless_full(getattr(tempfile, name)))
    return made


def assert_is_back_with_no_restart_spent(state):
    assert state["state"] == "ready"
    assert state.get("restarts", 0) == 0
    assert state["findings"] == []


def test_a_docker_that_stays_down_is_named_and_waited_for(node):
    node.declare()

    state = node.lead(serving=[node.stop_docker], waiting=[*[list] * 8, node.start_docker])

    assert_is_back_with_no_restart_spent(state)
    assert [names(pause["findings"]) for pause in node.pauses] == [[("docker_down", "a")]] * 9
    assert node.pauses[-1]["stage"] == "waiting for Docker on a"
    assert names(state["incident"]["findings"]) == [("docker_down", "a")]


def test_a_docker_that_is_back_before_the_end_is_noticed_is_still_named(node):
    node.declare()

    def restart_docker():
        node.start_docker()
        node.end_engine()

    state = node.lead(serving=[restart_docker], waiting=[list])

    assert_is_back_with_no_restart_spent(state)
    assert "stopped or restarted" in state["incident"]["findings"][0]["measured"]


def test_an_engine_that_ends_under_a_sound_docker_spends_a_restart_and_its_signal_is_named(node):
    node.declare(budget=1)

    state = node.lead(serving=[node.end_engine])

    assert state["restarts"] == 1
    assert "exit code 143, which stands for signal SIGTERM" in state["incident"]["findings"][0]["measured"]


def test_a_change_is_not_rolled_back_because_docker_is_down(node):
    node.declare()
    node.lead()
    states.Recorder("chat", "").note(state="stopped", stage="")
    changed = node.declare(context=99)
    node.stop_docker()

    state = node.lead(waiting=[list, node.start_docker])

    assert_is_back_with_no_restart_spent(state)
    assert state["spec"] == changed["id"]
    assert last_good.rejection_of(changed) == []


@pytest.mark.parametrize("folder", ["state", "run"])
def test_a_full_disk_is_named_and_waited_for(node, folder):
    node.declare()

    def fill_and_end():
        node.full.add(folder)
        node.end_engine()

    state = node.lead(serving=[fill_and_end], waiting=[list, list, node.full.clear])

    assert_is_back_with_no_restart_spent(state)
    assert [names(pause["findings"]) for pause in node.pauses] == [[("disk_full", "a")]] * 3
    assert node.starts == 2
    assert records.read(states.record_name("chat")) == state
    assert states.unsaved_records() == {}


def test_a_full_disk_under_docker_is_waited_for(node, monkeypatch):
    node.declare()
    disk = SimpleNamespace(f_bfree=1, f_frsize=4096, f_files=0)
    monkeypatch.setattr(os, "statvfs", lambda _: disk)

    state = node.lead(waiting=[lambda: setattr(disk, "f_bfree", 2**20)])

    assert f"Docker's {node.folder} has" in node.pauses[0]["findings"][0]["measured"]
    assert_is_back_with_no_restart_spent(state)


def test_no_engine_starts_unless_its_start_is_on_the_disk(node):
    spec = node.declare()
    own = rank.Rank(spec, states.Recorder("chat", spec["id"]))
    node.full.add("state")

    assert names(own.call("prepare")["findings"]) == [("disk_full", "a")]
    assert states.unsaved_records()["state-chat"]["state"] == "starting"


def test_a_worker_tells_its_head_of_its_own_outages(node):
    spec = node.declare(1, "split")
    recorder = states.Recorder("chat", spec["id"])
    worker = rank.Rank(spec, recorder)
    worker.call("prepare")
    node.stop_docker()

    assert names(worker.call("stop", seconds=rank.ABRUPT_SECONDS)["findings"]) == [("docker_down", "b")]
    node.full.add("state")
    reply = rank.Rank(spec, recorder).call("take_turn", spec_id=spec["id"])
    assert names(reply["findings"]) == [("disk_full", "b"), ("docker_down", "b")]


def test_a_damaged_shard_is_not_served_and_service_returns_once_it_is_sound(node):
    node.declare(budget=1)

    def damage_and_end():
        node.shard.write_bytes(bytes(len(WEIGHTS)))
        node.end_engine()

    state = node.lead(serving=[damage_and_end], waiting=[list, lambda: node.shard.write_bytes(WEIGHTS)])

    assert [names(pause["findings"]) for pause in node.pauses] == [[("weights_damaged", "a")]] * 2
    assert state["state"] == "ready"
    assert node.starts == 2


def test_a_state_that_was_deleted_is_written_again(node):
    spec = node.declare()
    (recorder := states.Recorder("chat", spec["id"])).note(state="ready", stage="")
    records.remove(states.record_name("chat"))

    rank.Rank(spec, recorder).call("look")

    assert states.read("chat")["state"] == "ready"


def test_the_memory_guard_still_acts_when_run_is_full(monkeypatch, tmp_path):
    monkeypatch.setattr(memory_guard, "LAST_KILL", tmp_path / "cannot/be/written")

    assert memory_guard._claim_kill(5)
