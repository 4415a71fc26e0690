import subprocess
from types import SimpleNamespace

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import (
    activity,
    memory_guard,
)

Client = activity.Client


@pytest.fixture
def guarded(declare, tmp_path, monkeypatch):
    """Makes a guard, with a real process for its engine."""
    node, engines = SimpleNamespace(gib=100.0, grown=0), []
    monkeypatch.setattr(memory_guard, "LAST_KILL", tmp_path / "last-kill")
    monkeypatch.setattr(memory_guard, "DEFER_SECONDS", 0.01)
    monkeypatch.setattr(memory_guard, "LONGEST_DEFER_SECONDS", 0.01)
    monkeypatch.setattr(memory_guard, "FREEING_SECONDS", 3600)
    monkeypatch.setattr(memory_guard.system, "read_memory", lambda: {"MemAvailable": int(node.gib * 2**20)})

    node.installed = ["chat", "other"]
    monkeypatch.setattr(memory_guard.engine_unit, "installed_deployments", lambda: node.installed)

    def make(**settings):
        engines.append(process := subprocess.Popen(["sleep", "600"]))
        guard = memory_guard.MemoryGuard(declare(settings=settings))
        guard._processes = lambda: [process.pid]
        guard.note_ready()
        return guard, process

    node.make = make
    yield node
    for process in engines:
        process.kill()
        process.wait()


@pytest.mark.parametrize(("gib", "floor", "is_ended"), [(3.5, 2, False), (1.9, 2, True), (0.1, 0, False)])
def test_the_guard_fires_only_below_its_floor(guarded, gib, floor, is_ended):
    guard, process = guarded.make(serving_memory_floor_gib=floor)
    guarded.gib = gib

    guard.check()

    assert [found["name"] for found in guard.findings] == ["memory_exhausted"] * is_ended
    assert (process.wait(30) if is_ended else process.poll()) == (-9 if is_ended else None)


@pytest.mark.parametrize(("then", "is_ended"), [(50, False), (0.9, True)])
def test_an_engine_that_has_not_grown_waits_for_a_slow_culprit_while_there_is_room(
    guarded, monkeypatch, then, is_ended
):
    guard, readings = guarded.make()[0], iter([1.9] * 30)
    monkeypatch.setattr(memory_guard, "LONGEST_DEFER_SECONDS", 3600)
    monkeypatch.setattr(memory_guard, "POLL_SECONDS", 0)
    monkeypatch.setattr(memory_guard.system, "read_memory", lambda: {"MemAvailable": int(next(readings, then) * 2**20)})

    guard.check()

    assert (bool(guard.findings), next(readings, None)) == (is_ended, None)


@pytest.mark.parametrize(("is_alone", "gib"), [(True, 1.9), (False, 0.4)])
def test_nothing_is_waited_for_by_a_nodes_only_engine_or_when_memory_is_all_but_gone(
    guarded, monkeypatch, is_alone, gib
):
    guard, guarded.gib = guarded.make()[0], gib
    guarded.installed = [guard._spec["name"], *["other"] * (not is_alone)]
    monkeypatch.setattr(memory_guard.time, "sleep", lambda _: pytest.fail("it waited"))

    guard.check()

    assert [found["name"] for found in guard.findings] == ["memory_exhausted"]


def test_a_second_engine_is_ended_only_if_memory_goes_on_falling(guarded):
    guards = [guarded.make()[0] for _ in range(2)]
    for guarded.gib, ended in ((1.9, [True, False]), (0.3, [True, True])):
        for guard in guards:
            guard.check()
        assert [bool(guard.findings) for guard in guards] == ended
