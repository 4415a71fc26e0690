"""What a run starts, stops and refuses."""

import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving.spec import DEFAULT_HEALING
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import day_to_day, node_program, services
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.plan import Host
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision import all_reduce, overview, specs
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision.room import making_room
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision.work import decide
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
    work = after({"probe": {"prompt": "2+2?", "expect": "4"}}, serving_start_timeout=9, serving_hang_timeout=9).work()

    assert (moves(work), work["nodes"]["a"]["awaited"], work["findings"]) == ([], [], [])


def test_a_change_restarts_all_ranks_of_that_one_only():
    restarted = ["stop split on a", "stop split on b", "start split on a", "start split on b"]
    work = after({"env": {"TOKEN": "hunter2"}}).work()

    assert moves(work) == restarted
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


@pytest.mark.parametrize(("enabled", "lines"), [(True, ["  and up to 1.1 GiB for the gateway"]), (False, [])])
def test_the_overview_counts_the_gateway_on_its_node(enabled, lines):
    served = Served({"chat": SPLIT}, gateway_enabled=enabled)

    first, *between, last = overview.describe([], served.plan, served.facts, served.provided).splitlines()

    assert (first[:2], between, last[:2]) == ("a:", lines, "b:")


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
    def freed(changes, neighbour=5):
        declared = {"split": SPLIT | changes, "copies": BOTH["copies"] | {"concurrency": neighbour}}
        served = Served(declared, Served(BOTH).running())
        return moves(making_room(served.plan, served.facts, served.sized, ["a", "b"]))

    assert freed({"state": "stopped"}) == freed({"context": 99}) == ["stop split on a", "stop split on b"]
    assert freed({}) == freed({"concurrency": 5}) == freed({"context": 99}, neighbour=4) == []


def turns(facts, **changes):
    work = Served(BOTH | {"copies": BOTH["copies"] | changes}, facts).work()
    return [moves({"nodes": nodes}) for nodes in (work["nodes"], *work["later"])]


def test_replicas_that_serve_change_one_at_a_time_after_those_that_do_not():
    on_a, on_b = (["stop copies on " + node, "start copies on " + node] for node in "ab")
    facts = Served(BOTH).running()

    assert turns(ready_sparks()) == [[f"start {name} on {node}" for node in "ab" for name in ("copies", "split")]]
    assert turns(facts, context=99) == [on_a, on_b]
    facts["b"]["records"]["state-copies"]["state"] = "starting"
    assert turns(facts, context=99) == [on_b, on_a]


def rolled_back(name, **changes):
    """The facts once a change has failed on the first node."""
    bad, facts = Served(BOTH | {name: BOTH[name] | changes}).specs(name)[0], Served(BOTH).running()
    facts["a"]["records"][f"rejected-{name}"] = {"spec": bad["id"]}
    for rank in bad["ranks"]:
        facts[rank["node"]]["units"][f"sparkrig-deployment-{name}.service"]["spec"] = bad["id"]
    return facts


def test_after_a_rollback_only_the_flag_or_another_change_restarts():
    def work(changes, **given):
        return Served(BOTH | {"split": SPLIT | changes}, rolled_back("split", context=99), **given).work()

    same, undone, retried = work({"context": 99}), work({}), work({"context": 99}, serving_retry=True)

    assert (moves(same), same["nodes"]["a"]["awaited"]) == ([], ["split"])
    assert (moves(undone), undone["nodes"]["a"]["awaited"], moves(work({}, serving_retry=True))) == ([], [], [])
    assert (len(moves(retried)), retried["nodes"]["a"]["retries"]) == (4, ["split"])
    assert moves(work({"context": 98})) == moves(retried)


@pytest.mark.parametrize(("changes", "nodes"), [({"context": 99}, ["a"]), ({}, [])])
def test_the_plan_and_a_check_say_that_the_declared_settings_were_rolled_back(changes, nodes):
    served = Served(BOTH | {"split": SPLIT | changes}, rolled_back("split", context=99))
    given = (served.plan, served.facts, served.provided)

    checked = decide(*given, "vllm", ["a", "b"], served.declared, check_mode=True)
    text = overview.describe(overview.make(*given, {}, served.declared), *given)

    assert [one["node"] for one in checked["findings"] if one["name"] == "rolled_back"] == nodes
    assert text.count("these were rolled back") == 2 * len(nodes)


def test_a_change_that_failed_on_one_replica_is_reported_before_it_could_reach_the_next():
    assert turns(rolled_back("copies", context=99), context=99) == [[], ["stop copies on b", "start copies on b"]]


def test_a_supervisor_of_an_earlier_release_is_named_and_left_running():
    facts = Served(BOTH).running()
    del facts["a"]["records"]["state-split"]["heals"]

    work = Served(BOTH, facts).work()

    assert (moves(work), names(work["findings"])) == ([], [("supervisor_outdated", "a")])


def test_an_engine_is_built_on_the_replica_that_changes_first():
    built = {"engine": "tensorrt_llm", "model": "lab/smol", "layout": "replicas", "build": True}
    facts = Served({"chat": built}).running("tensorrt_llm")
    facts["b"]["records"]["state-chat"]["state"] = "failed"

    (order,) = Served({"chat": built | {"context": 99}}, facts).work("tensorrt_llm")["artifacts"]

    assert order["nodes"] == ["b", "a"]


def test_a_run_ends_a_heads_pause():
    facts = Served(BOTH).running()
    facts["a"]["records"]["state-split"] |= {"state": "waiting", "findings": [finding("rdma_slow", "b", "", "")]}

    assert len(moves(Served(BOTH, facts).work())) == 4


@pytest.mark.parametrize("given", [{"serving_hang_timeout": 0}, {"serving_restart_budget": -1}])
def test_a_limit_that_makes_no_sense_is_refused(given):
    assert names(Served(BOTH, **given).plan["findings"]["serving"]) == [("bad_setting", "")]


def test_a_spec_without_limits_gets_the_roles_defaults():
    assert Served(BOTH).specs("split")[0]["checks"]["healing"] == DEFAULT_HEALING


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


def test_a_start_plans_without_the_holds_that_it_will_end():
    facts = Served(BOTH).running()
    facts["b"]["records"] |= {"hold-split": {}, "hold-copies": {}}

    plan = Served(BOTH, facts, ends_holds=True, serving_only=["split"]).plan

    assert {one["name"]: one["state"] for one in plan["deployments"]} == {"split": "started", "copies": "stopped"}


@pytest.mark.parametrize(
    ("declared", "state", "detail", "found"),
    [
        ({"chat": {}}, "stopped", "", [("engine_not_running", "a")]),
        ({"chat": {}}, "stopped", "until `sparkrig start`", []),
        ({"chat": {}}, "ready", "", []),
        ({"chat": {"state": "stopped"}}, "stopped", "", []),
        ({"chat": {"state": "stopped"}}, "ready", "", [("deployment_unwanted", "")]),
        ({}, "ready", "", [("deployment_unwanted", "")]),
    ],
)
def test_status_compares_whether_it_runs_with_the_declaration(declared, state, detail, found):
    status = {"name": "chat", "node": "a", "state": state, "detail": detail, "findings": []}

    assert names(day_to_day.disagreements(declared, [status])) == found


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
