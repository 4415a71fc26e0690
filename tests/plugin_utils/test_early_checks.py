import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import states
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import (
    early_checks,
    half_rails,
    role_options,
    role_settings,
    run_scope,
)
from builders import address, names, plan_for, sparks, unit
from lab.checks import ROLES

FIRST = ["192.168.100.0/24", "192.168.101.0/24"]


def addressed(mtu=9000):
    facts = sparks()
    for number, own in enumerate(facts.values(), 1):
        address(own, f"192.168.100.{number}/24", f"192.168.101.{number}/24", mtu=mtu)
    return facts


def early(facts, deployments, roles, in_play="ab"):
    settings = dict.fromkeys(in_play, role_settings.read((), {}, str))
    run = early_checks.Run(plan_for(facts, deployments, transport="tcp"), facts, roles, settings, {})
    return [found for found in early_checks.find(run) if found["severity"] == "fault"]


def test_plan_foresees_every_role_of_site_yml():
    assert set(ROLES) == run_scope.SITE_ROLES


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("serving_hang_timeout", True),
        ("serving_hang_timeout", "nan"),
        ("serving_hang_timeout", None),
        ("gateway_port", 80.5),
        ("vllm_image", ["a", "b"]),
        ("nccl_extra_variables", ["TOKEN=planted"]),
    ],
)
def test_a_value_that_ansible_would_make_something_else_of_is_refused(name, value):
    (found,) = role_settings.problems(role_options.read(), {name: value}, lambda raw: raw)

    assert found["measured"].startswith(f"{name}: ")
    assert "planted" not in found["measured"]


def test_no_default_is_refused():
    defaults = {name: option.get("default") for name, option in role_options.read().items()}

    assert role_settings.problems(role_options.read(), defaults, lambda raw: raw) == []


@pytest.mark.parametrize("change", [{"rail_subnets": ["10.1.0.0/24", "10.2.0.0/24"]}, {"rail_mtu": 1500}])
def test_a_working_rail_changes_at_all_its_ends_or_at_none(change):
    facts = addressed()
    plan = plan_for(facts, take_over=True, **change)

    assert names(half_rails.find(plan, facts, ["b"])) == [("rail_limited", "b")] * 2
    assert half_rails.find(plan, facts, ["a", "b"]) == []


def test_a_limit_may_mend_one_end_or_set_up_a_new_one():
    drifted, new = addressed(), sparks()
    address(drifted["a"], "10.9.0.1/24", "192.168.101.1/24", mtu=1500)

    for facts in (drifted, new):
        assert half_rails.find(plan_for(facts, take_over=True, rail_subnets=FIRST), facts, ["a"]) == []


def test_removing_half_a_split_is_refused_before_the_first_role_even_after_a_rename():
    facts = sparks()
    for own in facts.values():
        own["units"]["sparkrig-deployment-big.service"] = unit()
        own["records"][states.placement_name("big")] = {"layout": "split", "nodes": ["old-a", "old-b"]}

    assert names(early(facts, {}, ["base_os", "serving"], "a")) == [("split_limited", "")]
    assert early(facts, {}, ["base_os"], "a") == []


def test_an_engines_tag_stops_for_a_port_that_only_the_role_serving_would_free():
    facts = sparks()
    facts["a"]["units"]["sparkrig-deployment-old.service"] = unit()
    held = {"port": 9000, "address": "127.0.0.1", "unit": "sparkrig-deployment-old.service", "process": "vllm"}
    facts["a"]["network"]["listeners"].append(held)
    new = {"new": {"engine": "vllm", "model": "a/b", "port": 9000}}
    replacing = new | {"old": {"engine": "vllm", "model": "a/b", "state": "absent"}}

    assert names(early(facts, new, ["vllm"])) == [("port_taken", "a")]
    assert early(facts, new, ["serving", "vllm"]) == []
    assert early(facts, replacing, ["vllm"]) == []


@pytest.mark.parametrize(
    ("roles", "hotplug", "is_refused"),
    [
        (run_scope.SITE_ROLES, True, True),
        (["base_os", "fabric"], True, True),
        (["base_os", "nccl"], True, True),
        (["base_os"], True, False),
        # Switching hotplug off is a cure for a missing port, so that run must get to its role.
        (["fabric", "nccl"], False, False),
    ],
)
def test_a_missing_cable_stops_only_the_runs_that_need_it(roles, hotplug, is_refused):
    facts = sparks()
    facts["b"]["rdma"] = []
    variables = {"fabric_nic_hotplug": hotplug, "monitoring_enabled": True, "open_webui_enabled": True}
    settings = dict.fromkeys(facts, role_settings.read((), variables, lambda raw: raw))

    found = early_checks.find(early_checks.Run(plan_for(facts, {}), facts, roles, settings, {}))

    assert (("no_cable", "b") in names(found)) is is_refused


def test_a_default_reads_the_same_whether_or_not_the_play_lists_its_role():
    listed = {name: option.get("default") for name, option in role_options.read().items()}

    assert repr(role_settings.read((), {}, str)) == repr(role_settings.read((), listed, lambda raw: raw))
