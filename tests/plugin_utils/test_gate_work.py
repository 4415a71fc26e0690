import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import gate_work
from builders import RAILS, address, names, plan_for, sparks


def decide(facts, check_mode=False, force=False, waived=(), **limits):
    plan = plan_for(facts, waived_findings=list(waived))
    return gate_work.decide(plan, facts, check_mode=check_mode, force=force, min_link_gbits=200, **limits)


def rail(facts):
    return facts["b"]["network"]["interfaces"][RAILS[1]]


@pytest.fixture
def passed():
    facts = sparks()
    for number, own in enumerate(facts.values(), 1):
        address(own, f"10.1.0.{number}/24", f"10.2.0.{number}/24", mtu=9000)
    record = gate_work.record(decide(facts), [])
    for own in facts.values():
        own["records"]["gate"] = record
    return facts


def test_an_unchanged_link_is_measured_again_only_on_request(passed):
    assert (decide(passed)["measure"], decide(passed, force=True)["measure"]) == (False, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda facts: facts["b"]["system"].update(boot_id="rebooted"),
        lambda facts: rail(facts).update(carrier_changes=4),
        lambda facts: rail(facts).update(addresses=["10.2.0.9/24"]),
        lambda facts: facts["a"]["rdma"][2].update(gids=[{"index": 5}]),
    ],
)
def test_any_change_voids_the_pass(passed, change):
    change(passed)

    assert decide(passed)["measure"]


def test_a_stricter_threshold_voids_the_pass(passed):
    assert decide(passed, rail_min_gbits=100)["measure"]


def test_a_newer_failure_on_one_node_voids_the_pass_unless_waived(passed):
    old = passed["a"]["records"]["gate"]
    passed["b"]["records"]["gate"] = old | {
        "time": old["time"] + 1,
        "findings": [finding("rdma_slow", "b", "50", "90")],
    }

    assert decide(passed)["measure"]
    assert names(decide(passed, waived=["rdma_slow"])["outcome"]["findings"]) == [("rdma_slow", "b")]


@pytest.mark.parametrize(
    ("state", "name"), [({"mtu": 1500}, "mtu_mismatch"), ({"addresses": []}, "rail_address_missing")]
)
def test_a_broken_rail_is_a_fault_without_measuring(passed, state, name):
    rail(passed).update(state)
    work = decide(passed)

    assert (work["measure"], names(work["outcome"]["findings"])) == (False, [(name, "b")])


def test_serving_without_the_gate_warns_unless_it_last_passed(passed):
    def caution(facts):
        return names(gate_work.caution(plan_for(facts, {"chat": {"engine": "ollama", "model": "m"}}), facts))

    assert (caution(passed), caution(sparks())) == ([], [("link_unverified", "")])
    passed["a"]["records"]["gate"]["findings"] = [finding("rdma_slow", "b", "50", "90")]
    assert caution(passed) == [("link_unverified", "")]


def test_a_busy_link_rests_on_its_pass_and_is_measured_only_on_request(passed):
    passed["a"]["rdma"][2]["users"] = ["vllm"]
    assert decide(passed)["outcome"]["findings"] == []

    passed["b"]["system"]["boot_id"] = "rebooted"
    assert (decide(passed)["measure"], names(decide(passed)["outcome"]["findings"])) == (False, [("link_busy", "a")])
    assert decide(passed, force=True)["measure"]


def test_check_mode_says_that_it_did_not_measure():
    work = decide(sparks(), check_mode=True)

    assert (work["measure"], names(work["outcome"]["findings"])) == (False, [("not_checked", "")])


@pytest.mark.parametrize("limits", [{"duration": 0}, {"port": 70000}, {"rail_min_gbits": -1}])
def test_limits_that_cannot_work_are_refused(passed, limits):
    assert names(decide(passed, **limits)["outcome"]["findings"]) == [("bad_setting", "")]
