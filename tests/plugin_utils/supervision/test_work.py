"""What a run starts, stops and refuses."""

import json

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import node_program, services
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.plan import Host
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision import all_reduce, overview, specs
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision.work import making_room
from builders import names
from serving_builders import Served, ready_sparks

SPLIT = {"engine": "vllm", "model": "lab/model", "layout": "split"}
BOTH = {"split": SPLIT, "copies": SPLIT | {"layout": "replicas"}}


def moves(work):
    def short(unit):
        return unit.removeprefix("sparkrig-deployment-").removesuffix(".service")

    nodes = work["nodes"].items()
    stops = [f"stop {short(stop['unit'])} on {node}" for node, own in nodes for stop in own["stops"]]
    return stops + [f"start {short(unit)} on {node}" for node, own in nodes for unit in own["starts"]]


def after(changes, **given):
    return Served(BOTH | {"split": SPLIT | changes}, Served(BOTH).running(), **given)


def test_an_unchanged_deployment_is_left_alone_whatever_its_checks():
    work = after({"probe": {"prompt": "2+2?", "expect": "4"}}, serving_start_timeout=9).work()

    assert (moves(work), work["nodes"]["a"]["awaited"], work["findings"]) == ([], [], [])


def test_a_change_restarts_all_ranks_of_that_one_only():
    restarted = ["stop split on a", "stop split on b", "start split on a", "start split on b"]
    work = after({"env": {"TOKEN": "hunter2"}}).work()

    assert moves(work) == restarted
    assert [own["stops"][0]["is_worker"] for own in work["nodes"].values()] == [False, True]
    assert moves(after({}, hosts={"b": Host(nccl_extra={"NCCL_ALGO": "Ring"})}).work()) == restarted
    assert moves(after({}, serving_restart=True, serving_only=["split"]).work()) == restarted


def test_env_values_reach_only_the_specs_file():
    served = Served({"chat": SPLIT | {"env": {"TOKEN": "hunter2"}}})
    shown = overview.make(served.plan, served.facts, served.provided, {}, served.declared)

    assert "hunter2" not in repr((served.plan, served.work(), shown))
    assert (
        json.loads(specs.file_text(served.specs("chat")[1], served.declared))["process"]["environment"]["TOKEN"]
        == "hunter2"
    )


def test_half_a_split_is_never_changed_or_removed():
    removed = Served({}, Served(BOTH).running())
    leaving = services.leftovers(removed.plan, "b", removed.facts["b"])

    assert after({}).work(in_play="b")["findings"] == []
    assert names(after({"context": 99}).work(in_play="b")["findings"]) == [("split_limited", "")]
    assert names(after({"state": "stopped"}).work(in_play="b")["findings"]) == [("split_limited", "")]
    assert names(services.removal_notes(leaving, "b", removed.facts, ["b"])) == [("split_limited", "")]


def test_a_split_with_a_rank_down_starts_anew_as_a_whole():
    facts = Served(BOTH).running()
    facts["b"]["units"]["sparkrig-deployment-split.service"] |= {"active": False, "spec": ""}

    assert moves(Served(BOTH, facts).work())[:2] == ["stop split on a", "stop split on b"]


def test_memory_that_a_later_engine_gives_up_is_freed_before_any_start():
    def freed(changes):
        served = after(changes)
        return moves(making_room(served.plan, served.facts, served.sized, ["a", "b"]))

    assert freed({"state": "stopped"}) == freed({"context": 99}) == ["stop split on a", "stop split on b"]
    assert freed({}) == freed({"concurrency": 5}) == []


def test_a_failed_gate_keeps_a_split_from_starting_but_stops_nothing():
    facts = Served(BOTH).running()
    facts["a"]["records"]["gate"] = {"findings": [finding("rdma_slow", "a", "", "")]}

    assert Served(BOTH | {"copies": BOTH["copies"] | {"context": 99}}, facts).work()["findings"] == []
    assert names(Served(BOTH | {"split": SPLIT | {"context": 99}}, facts).work()["findings"]) == [
        ("split_unverified", "")
    ]


def test_what_earlier_roles_set_up_is_required():
    facts = ready_sparks()
    facts["b"]["units"]["docker.service"]["active"] = False
    del facts["a"]["records"]["ssh_trust"]

    assert names(Served({"split": SPLIT}, facts).work()["findings"]) == [("not_prepared", "a"), ("not_prepared", "b")]


def test_a_hold_on_one_node_stops_all_ranks_and_is_said():
    facts = Served(BOTH).running()
    facts["b"]["records"]["hold-split"] = {}

    served = Served(BOTH, facts)

    assert (moves(served.work()), names(served.findings)) == (
        ["stop split on a", "stop split on b"],
        [("deployment_held", "")],
    )


def test_a_run_for_one_deployment_fetches_and_removes_no_other():
    other = {"engine": "sglang", "model": "lab/smol"}
    served = Served({"split": SPLIT, "other": other}, Served(BOTH).running(), serving_only=["split"])

    assert [want["source"] for want in served.request["models"] if want["nodes"]] == ["lab/model"]
    assert [want["reference"] for want in served.request["images"]] == ["vllm/vllm-openai:v0.28.0"]
    assert services.leftovers(served.plan, "a", served.facts["a"]) == []
    assert "Did you mean split?" in Served(BOTH, serving_only=["spilt"]).findings[0]["cure"]


def test_the_short_gate_sends_on_every_rail_both_ways_at_half_the_threshold():
    spec = Served(BOTH).specs("split")[0]
    (phase,) = spec["checks"]["gate"]["sending"]

    assert {(s["node"], s["arguments"]["rails"][0]["peer_address"]) for s in phase} == {
        *(("a", f"192.168.{subnet}.11") for subnet in (100, 101)),
        *(("b", f"192.168.{subnet}.10") for subnet in (100, 101)),
    }
    assert {(step["arguments"]["min_gbits"], step["arguments"]["duration"]) for step in phase} == {(45, 1)}
    assert spec["admitted"] == [["enP2p1s0f1np1", "192.168.101.11"], ["enp1s0f1np1", "192.168.100.11"]]


def test_the_slowest_rank_decides_the_all_reduce():
    def judged(*figures):
        outcomes = [{"gbytes": figure, "transport": "NET/IB", "findings": []} for figure in figures]
        return names(all_reduce.judge(Served({}).plan, outcomes)["findings"])

    assert (judged(22.2, 18), judged(22.2, 12.2)) == ([], [("nccl_slow", "")])


def test_the_node_program_is_the_same_at_any_time(monkeypatch):
    first = node_program.pack()
    monkeypatch.setattr("time.time", lambda: 2e9)

    assert node_program.pack() == first
