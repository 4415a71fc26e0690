import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import gate_work
from builders import RAILS, address, names, plan_for, sparks


def decide(facts, check_mode=False, force=False, waived=(), **limits):
    plan = plan_for(facts, waived_findings=list(waived))
    return gate_work.decide(
        plan, facts, check_mode=check_mode, force=force, min_link_gbits=200, slower_percent=15, **limits
    )


def measures(work):
    return bool(work["schedule"] and work["schedule"]["ib_write_bw"]["clients"])


def remember(facts, gbits, *findings):
    figure = {"tool": "ib_write_bw", "sender": "a", "receiver": "b", "rail": RAILS[0], "gbits": gbits, "min_gbits": 90}
    record = gate_work.record(decide(facts, force=True), [{"measurements": [figure], "findings": findings}])
    for own in facts.values():
        own["records"]["gate"] = record
    return names(record["findings"])


def rail(facts):
    return facts["b"]["network"]["interfaces"][RAILS[1]]


@pytest.fixture
def passed():
    facts = sparks()
    for number, own in enumerate(facts.values(), 1):
        address(own, f"10.1.0.{number}/24", f"10.2.0.{number}/24", mtu=9000)
    remember(facts, 110)
    return facts


def test_an_unchanged_link_is_measured_again_only_on_request(passed):
    assert (measures(decide(passed)), measures(decide(passed, force=True))) == (False, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda facts: facts["b"]["system"].update(boot_id="rebooted"),
        lambda facts: rail(facts).update(carrier_changes=4),
        lambda facts: rail(facts).update(index=9),
        lambda facts: rail(facts).update(addresses=["10.2.0.9/24"]),
        lambda facts: facts["a"]["rdma"][2].update(gids=[{"index": 5}]),
    ],
)
def test_any_change_voids_the_pass(passed, change):
    change(passed)

    assert measures(decide(passed))


def test_a_stricter_threshold_voids_the_pass(passed):
    assert measures(decide(passed, rail_min_gbits=100))


def test_a_newer_failure_on_one_node_voids_the_pass_unless_waived(passed):
    old = passed["a"]["records"]["gate"]
    passed["b"]["records"]["gate"] = old | {
        "time": old["time"] + 1,
        "findings": [finding("rdma_slow", "b", "50", "90")],
    }

    assert measures(decide(passed))
    assert names(decide(passed, waived=["rdma_slow"])["outcome"]["findings"]) == [("rdma_slow", "b")]


@pytest.mark.parametrize(
    ("state", "name"),
    [
        ({"mtu": 1500}, "mtu_mismatch"),
        ({"addresses": []}, "rail_address_missing"),
        ({"addresses": ["169.254.1.1/16", "10.2.0.2/24"]}, "rail_address_extra"),
    ],
)
def test_a_broken_rail_is_a_fault_without_measuring(passed, state, name):
    rail(passed).update(state)
    work = decide(passed)

    assert (measures(work), names(work["outcome"]["findings"])) == (False, [(name, "b")])


def test_serving_without_the_gate_warns_unless_it_last_passed(passed):
    def caution(facts):
        return names(gate_work.caution(plan_for(facts, {"chat": {"engine": "ollama", "model": "m"}}), facts))

    assert (caution(passed), caution(sparks())) == ([], [("link_unverified", "")])
    passed["a"]["records"]["gate"]["findings"] = [finding("rdma_slow", "b", "50", "90")]
    assert caution(passed) == [("link_unverified", "")]


def test_a_busy_link_rests_on_its_pass_and_an_idle_engine_does_not_make_it_busy(passed):
    passed["a"]["rdma"][2]["users"] = ["vllm"]
    assert measures(decide(passed, force=True))

    passed["a"]["sending_gbits"][RAILS[0]] = 40
    work = decide(passed, force=True)

    assert (decide(passed)["schedule"], measures(work), len(work["schedule"]["roce_gid"])) == (None, False, 2)
    assert work["outcome"]["note"].startswith("Not measured: the link is busy")
    assert [(f["name"], f["severity"]) for f in work["outcome"]["findings"]] == [("link_busy", "warning")]
    assert gate_work.record(work, []) is None


def test_a_reading_that_traffic_explains_is_no_pass_and_clears_no_earlier_fault(passed):
    busy, slow = (finding(name, "a", "", "", rail=RAILS[0]) for name in ("link_busy", "rdma_slow"))

    assert remember(passed, 50, busy) == [("link_busy", "a")]
    assert measures(decide(passed))
    remember(passed, 50, slow)
    assert remember(passed, 50, busy) == [("link_busy", "a"), ("rdma_slow", "a")]


@pytest.mark.parametrize(("sender", "verdict"), [("a", "link_busy"), ("b", "rdma_slow")])
def test_traffic_seen_before_the_test_excuses_it_too_unless_it_ran_the_other_way(passed, sender, verdict):
    passed["b"]["system"]["boot_id"] = "rebooted"
    passed[sender]["sending_gbits"][RAILS[0]] = 60

    assert remember(passed, 50, finding("rdma_slow", "a", "", "", rail=RAILS[0])) == [(verdict, "a")]


@pytest.mark.parametrize(
    ("gbits", "twin", "verdict"), [(13, 110, "rdma_slow"), (50, 60, "rdma_slow"), (86, 110, "link_busy")]
)
def test_traffic_seen_on_the_twin_excuses_only_what_a_full_wire_explains(passed, gbits, twin, verdict):
    passed["b"]["system"]["boot_id"] = "rebooted"
    passed["a"]["sending_gbits"][RAILS[1]] = twin

    assert remember(passed, gbits, finding("rdma_slow", "a", "", "", rail=RAILS[0])) == [(verdict, "a")]


def test_waiving_link_busy_spares_a_link_in_use_the_measurement(passed):
    passed["b"]["system"]["boot_id"] = "rebooted"
    passed["a"]["rdma"][2]["users"] = ["vllm"]

    assert (measures(decide(passed)), measures(decide(passed, waived=["link_busy"]))) == (True, False)


def test_a_waived_test_that_gave_no_figure_is_tried_again(passed):
    remember(passed, 110, finding("measurement_failed", "b", "", ""))

    assert measures(decide(passed, waived=["measurement_failed"]))


def test_a_clearly_slower_pass_warns_even_after_a_failure_in_between(passed):
    assert remember(passed, 108) == []
    remember(passed, 111)
    remember(passed, 13, finding("rdma_13_gbits", "a", "", ""))
    assert remember(passed, 92) == [("link_slower", "a")]
    assert passed["a"]["records"]["gate"]["measurements"][0]["last_gbits"] == 111
    assert not measures(decide(passed))


def test_a_record_that_holds_only_its_own_figures_is_compared_with_too(passed):
    del passed["a"]["records"]["gate"]["passed"]

    assert remember(passed, 91) == [("link_slower", "a")]


@pytest.mark.parametrize(
    ("result", "name"),
    [
        ({"unreachable": True}, "node_lost"),
        ({"failed": True, "timedout": {"period": 9}}, "node_lost"),
        ({"failed": True}, "gate_step_failed"),
    ],
)
def test_an_error_that_the_role_ignored_is_a_fault(passed, result, name):
    task = {"results": [{"item": {"node": "b"}, "msg": "why", **result}]}

    assert names(gate_work.outcome(decide(passed, force=True), [task])["findings"]) == [(name, "b")]


def test_the_end_with_the_wrong_mtu_is_named_whichever_it_is(passed):
    passed["a"]["network"]["interfaces"][RAILS[0]]["mtu"] = 1500

    assert names(decide(passed)["outcome"]["findings"]) == [("mtu_mismatch", "a")]


def test_check_mode_says_that_it_did_not_measure():
    work = decide(sparks(), check_mode=True)

    assert (measures(work), names(work["outcome"]["findings"])) == (False, [("not_checked", "")])


@pytest.mark.parametrize("limits", [{"duration": 0}, {"port": 70000}, {"rail_min_gbits": -1}])
def test_limits_that_cannot_work_are_refused(passed, limits):
    assert names(decide(passed, **limits)["outcome"]["findings"]) == [("bad_setting", "")]
