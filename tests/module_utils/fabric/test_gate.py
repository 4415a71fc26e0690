import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.fabric import gate, link_lock, survey
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from builders import names


def ends(count, cables=(0, 0)):
    return {
        f"n{n}": [{"interface": f"r{i}", "address": f"10.0.{i}.{n}", "cable": c} for i, c in enumerate(cables)]
        for n in range(count)
    }


@pytest.mark.parametrize("count", [2, 3, 4, 64])
def test_on_a_switch_every_node_sends_once_and_receives_once(count):
    steps = gate.schedule(ends(count), gate.Limits())["ib_write_bw"]["clients"]

    assert sorted(s["node"] for s in steps) == sorted(s["arguments"]["peer"] for s in steps) == sorted(ends(count))


def test_two_cables_are_measured_one_at_a_time():
    steps = gate.schedule(ends(2, cables=(0, 0, 1, 1)), gate.Limits())["ib_write_bw"]["clients"]

    assert [[rail["interface"] for rail in s["arguments"]["rails"]] for s in steps] == [["r0", "r1"], ["r2", "r3"]] * 2


@pytest.mark.parametrize(("cables", "seconds"), [((0, 0), 30), ((0, 0, 1, 1), 32)])
def test_a_pairs_runs_add_up_to_well_under_45_seconds(cables, seconds):
    steps = gate.schedule(ends(2, cables), gate.Limits())
    clients = [step["arguments"] for tool in gate.TESTS for step in steps[tool]["clients"]]

    assert sum(c["duration"] * (len(c["rails"]) + ("min_total_gbits" in c)) for c in clients) == seconds


def test_a_lost_peer_is_named_once_and_the_servers_and_the_lock_are_given_up():
    calls = []

    def reach(node, tool, arguments):
        calls.append((node, arguments.get("mode", tool)))
        if node == "n1" and ("n0", "client") in calls:
            raise ConnectionResetError("reset")
        return {}

    report = gate.run(gate.schedule(ends(2), gate.Limits()), reach)

    assert names(report["findings"]) == [("node_lost", "n1")]
    assert calls[-3:] == [("n0", "stop"), ("n1", "stop"), ("n0", "release_lock")]


@pytest.mark.parametrize("failing", ["take_lock", "roce_gid", "rail_reach"])
def test_nothing_is_sent_after_a_failed_check(failing):
    tools = set()

    def reach(node, tool, arguments):
        tools.add(tool)
        return {"findings": [finding("link_locked", node, "", "")] * (tool == failing)}

    assert gate.run(gate.schedule(ends(2), gate.Limits()), reach)["findings"]
    assert not tools & gate.TESTS.keys()


def test_the_link_has_one_holder_until_it_is_released_or_lapses(tmp_path, monkeypatch):
    monkeypatch.setattr(link_lock, "LEASE", tmp_path / "run/link.lease")

    assert link_lock.take("a", "first", 600)["findings"] == []
    link_lock.release("second")
    assert "held by first" in link_lock.take("a", "second", 600)["findings"][0]["measured"]
    link_lock.release("first")
    assert link_lock.take("a", "second", 0.2)["findings"] == []
    assert link_lock.take("a", "third", 600, wait=60) == {"holder": "third", "findings": []}


@pytest.mark.parametrize(
    ("frame", "sender"), [(b"t\na\neth0\0\0\0", ["a", "eth0"]), (b"other\na\neth0", None), (b"t\n\xff", None)]
)
def test_only_frames_of_this_survey_count(frame, sender):
    assert survey.sender_of(frame, "t") == sender
