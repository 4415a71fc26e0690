import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.fabric import netplan
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import faults
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import ufw
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import hotplug
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.plan import Host
from builders import OTHER_CAGE, RAILS, address, interface, names, plan_for, sparks, unit

FRESH = {"a": ["192.168.100.10", "192.168.101.10"], "b": ["192.168.100.11", "192.168.101.11"]}


def addresses(plan):
    return {node: [rail["address"] for rail in own["rails"]] for node, own in plan["nodes"].items()}


def problems(plan):
    return names(faults(plan["findings"]["cabling"] + plan["findings"]["rail_changes"]))


def owner_file(*interfaces, **holds):
    empty = {"addresses": [], "mtus": [], "link_local": False, "reaches_further": False}
    return {"path": "/etc/netplan/40-cx7.yaml", "interfaces": list(interfaces), **empty, **holds}


def test_a_new_pair_gets_a_subnet_for_each_rail_whatever_the_inventorys_order():
    assert addresses(plan_for(sparks("ab"))) == addresses(plan_for(sparks("ba"))) == FRESH


def test_one_node_and_tcp_need_no_rails():
    uncabled = sparks()
    for facts in uncabled.values():
        facts["rdma"] = []

    for plan in (plan_for({"a": uncabled["a"]}), plan_for(uncabled, transport="tcp")):
        assert (problems(plan), plan["rails_change"]) == ([], False)
    assert problems(plan_for(uncabled)) == [("no_cable", "a"), ("no_cable", "b")]


def test_a_new_node_joins_without_renumbering_the_others():
    facts = sparks("bca")
    address(facts["b"], "10.1.0.10/24", "10.2.0.10/24")
    address(facts["c"], "10.1.0.11/24", "10.2.0.11/24")

    plan = plan_for(facts)

    assert addresses(plan) == {n: [f"10.1.0.{i}", f"10.2.0.{i}"] for n, i in (("a", 12), ("b", 10), ("c", 11))}
    assert problems(plan) == []


def test_an_unaddressed_twin_gets_a_subnet_and_its_nodes_number():
    facts = sparks()
    address(facts["a"], "192.168.100.1/24", "169.254.7.7/16")
    address(facts["b"], "192.168.100.2/24")

    plan = plan_for(facts)

    assert addresses(plan) == {"a": ["192.168.100.1", "192.168.101.1"], "b": ["192.168.100.2", "192.168.101.2"]}
    assert problems(plan) == []


def test_a_lost_address_comes_back_from_the_nodes_record():
    facts = sparks()
    facts["b"]["records"]["rails"] = {"addresses": dict(zip(RAILS, ("10.1.0.77/24", "10.2.0.77/24"), strict=True))}

    assert addresses(plan_for(facts))["b"] == ["10.1.0.77", "10.2.0.77"]


def test_subnets_avoid_every_nodes_other_networks():
    facts = sparks()
    facts["b"]["network"]["routes"] += [
        {"destination": "192.168.100.0/24", "interface": "wlP9s9"},
        {"destination": "128.0.0.0/1", "interface": "tun0"},
    ]

    assert addresses(plan_for(facts))["a"] == ["192.168.101.10", "192.168.102.10"]
    assert problems(plan_for(facts, rail_subnets=["192.168.100.0/25", "10.0.0.0/24"])) == [("rail_subnet_overlap", "b")]
    assert problems(plan_for(facts, rail_subnets=["10.0.0.0/24"])) == [("bad_setting", "")]


def test_a_complete_setup_of_the_owners_is_left_alone_even_when_busy():
    facts = sparks()
    for number, own in enumerate(facts.values(), 1):
        cidrs = (f"10.1.0.{number}/24", f"10.2.0.{number}/24")
        address(own, *cidrs, mtu=9000)
        own["netplan"]["owner_files"] = [owner_file(*RAILS, addresses=list(cidrs), mtus=[9000])]
        own["rdma"][2]["users"] = ["vllm"]

    plan = plan_for(facts)

    assert (plan["rails_change"], problems(plan)) == (False, [])

    facts["a"]["netplan"]["owner_files"][0]["mtus"] = []
    assert plan_for(facts)["rails_change"], "an MTU set by hand is lost at reboot"


def test_link_local_addresses_that_the_owner_chose_or_uses_change_only_with_consent():
    chosen, used = sparks(), sparks()
    for facts in (chosen, used):
        address(facts["a"], "169.254.35.1/16")
    chosen["a"]["netplan"]["owner_files"] = [owner_file(*RAILS, link_local=True)]
    used["a"]["network"]["users"] = {"169.254.35.1": ["dockerd"]}

    assert problems(plan_for(chosen)) == problems(plan_for(used)) == [("rail_change_disturbs", "a")]


def test_addresses_that_would_not_survive_a_reboot_are_written_down():
    facts = sparks()
    for node, own in facts.items():
        address(own, *(f"{ip}/24" for ip in FRESH[node]), mtu=9000)
    assert plan_for(facts)["rails_change"]

    for node, own in facts.items():
        own["netplan"]["ours"] = netplan.render(plan_for(facts)["nodes"][node]["rail_change"]["rails"])
    assert not plan_for(facts)["rails_change"]

    facts["a"]["netplan"]["unconfirmed"] = True
    assert plan_for(facts)["rails_change"]


def test_a_rail_in_use_changes_only_with_consent():
    facts = sparks()
    address(facts["a"], "10.1.0.1/24")
    facts["a"]["network"]["users"] = {"10.1.0.1": ["ray"]}

    assert "under ray" in plan_for(facts)["findings"]["rail_changes"][0]["measured"]
    assert problems(plan_for(facts, take_over=True)) == []


def test_a_route_of_the_owners_is_dropped_only_with_consent():
    facts = sparks()
    address(facts["a"], "10.1.0.1/24")
    facts["a"]["network"]["routes"].append({"destination": "10.1.0.0/24", "interface": RAILS[0]})
    assert problems(plan_for(facts)) == []

    facts["a"]["network"]["routes"].append({"destination": "10.99.0.0/24", "interface": RAILS[0]})
    assert problems(plan_for(facts)) == [("rail_change_disturbs", "a")]


def test_the_address_that_ansible_uses_never_changes():
    facts = sparks()
    address(facts["a"], "10.1.0.1/24")

    facts["a"]["network"]["ssh_address"] = "10.1.0.1"

    plan = plan_for(facts, take_over=True, rail_subnets=["10.8.0.0/24", "10.9.0.0/24"])

    assert problems(plan) == [("rail_carries_ssh", "a")]


@pytest.mark.parametrize(
    ("file", "refused"),
    [
        (owner_file(*RAILS, *OTHER_CAGE), False),
        (owner_file(RAILS[0], "enP7s7"), True),
        (owner_file(RAILS[0], reaches_further=True), True),
    ],
)
def test_a_netplan_file_is_set_aside_only_if_no_other_port_needs_it(file, refused):
    facts = sparks()
    facts["a"]["netplan"]["owner_files"] = [file]

    found = plan_for(facts, take_over=True)["findings"]["rail_changes"]

    assert names(found) == [("netplan_file_shared" if refused else "netplan_file_set_aside", "a")]


@pytest.mark.parametrize("named", ["enP7s7", "eth9", OTHER_CAGE[0], "plain"])
def test_a_named_port_must_be_fit_for_a_rail(named):
    facts = sparks()
    facts["a"]["network"]["interfaces"]["plain"] = interface()

    assert problems(plan_for(facts, hosts={"a": Host("", [named, RAILS[1]])})) == [("rail_unusable", "a")]


@pytest.mark.parametrize(("nodes", "doubled", "rails"), [("ab", "ab", 4), ("ab", "a", 0), ("abc", "abc", 0)])
def test_two_cables_suit_a_pair_and_nothing_else(nodes, doubled, rails):
    facts = sparks(nodes)
    for node in doubled:
        facts[node]["network"]["interfaces"] |= {name: interface() for name in OTHER_CAGE}

    plan = plan_for(facts)

    assert len(plan["nodes"]["a"]["rails"]) == rails
    assert problems(plan) == [("cabling_unsupported", "")] * (not rails)


def converged():
    facts = sparks()
    for node, own in facts.items():
        address(own, *(f"{ip}/24" for ip in FRESH[node]), mtu=9000)
        own["netplan"]["ours"] = netplan.render(plan_for(facts)["nodes"][node]["rail_change"]["rails"])
    return facts


def test_under_a_running_deployment_only_a_lost_address_is_restored_without_consent():
    facts = converged()
    facts["a"]["units"]["sparkrig-deployment-chat.service"] = unit()
    rail = facts["a"]["network"]["interfaces"][RAILS[1]]

    assert problems(plan_for(facts, rail_mtu=4200)) == [("rail_change_disturbs", "a")] * 2
    assert problems(plan_for(facts, rail_mtu=4200, take_over=True)) == []
    rail["mtu"] = 1500
    assert "under the deployment chat" in plan_for(facts)["findings"]["rail_changes"][0]["measured"]
    rail["addresses"] = []
    assert (problems(plan_for(facts)), plan_for(facts)["rails_change"]) == ([], True)


@pytest.mark.parametrize("keeps_address", [True, False])
def test_our_deleted_file_comes_back_without_consent(keeps_address):
    facts = sparks()
    for node, own in facts.items():
        cidrs = [f"{ip}/24" for ip in FRESH[node]]
        address(own, *cidrs, mtu=9000)
        own["records"]["rails"] = {"addresses": dict(zip(RAILS, cidrs, strict=True))}
    facts["a"]["units"]["sparkrig-deployment-chat.service"] = unit()
    facts["a"]["network"]["interfaces"][RAILS[0]]["addresses"] *= keeps_address

    assert (problems(plan_for(facts)), plan_for(facts)["rails_change"]) == ([], True)
    assert ("rail_change_disturbs", "a") in problems(plan_for(facts, rail_mtu=4200))
    facts["a"]["records"].clear()
    assert ("rail_change_disturbs", "a") in problems(plan_for(facts))


def test_the_owner_is_told_what_would_change_and_why():
    facts = sparks()
    address(facts["a"], "10.1.0.1/24", "10.1.0.3/24")
    facts["a"]["network"]["listeners"] = [{"address": "10.1.0.3", "port": 6379, "program": "ray", "unit": ""}]
    facts["a"]["docker"]["containers"] = ["stack-head-1"]

    [found] = plan_for(facts)["findings"]["rail_changes"]

    assert found["measured"].split("; ") == [
        "10.1.0.3/24 would be replaced by 192.168.100.1/24, "
        "since another rail uses 10.1.0.0/24 too, and each needs a subnet of its own",
        "the link would drop for a moment under ray",
        "the MTU would go from 1500 to 9000",
        "these containers are running: stack-head-1",
    ]


def test_ufw_gets_a_rule_for_each_peer_on_each_rail_and_loses_only_our_stale_ones():
    facts = sparks()
    assert plan_for(facts)["nodes"]["a"]["firewall_change"] == {"add": [], "remove": []}
    facts["a"]["ufw"] = ufw.parse(
        "Added user rules (see 'ufw status' for running firewall):\n"
        "ufw allow 22/tcp\n"
        f"ufw allow in on {RAILS[0]} from 192.168.100.11 to 192.168.100.10 comment 'mine'\n"
        f"ufw allow in on {RAILS[0]} from 10.1.0.2 to 10.1.0.1 comment 'sparkrig'\n"
        "ufw allow in on wg0 from 10.8.0.2 to 10.8.0.1\n"
    )

    assert plan_for(facts)["nodes"]["a"]["firewall_change"] == {
        "add": [f"allow in on {RAILS[1]} from 192.168.101.11 to 192.168.101.10"],
        "remove": [f"allow in on {RAILS[0]} from 10.1.0.2 to 10.1.0.1"],
    }


@pytest.mark.parametrize(
    ("armed", "set_aside", "live", "enabled", "moves", "warns"),
    [
        (True, False, 1, True, False, False),
        (True, False, 1, False, True, True),
        (False, True, 1, False, False, True),
        (False, True, 0, False, False, False),
        (False, True, 0, True, True, True),
        (False, False, 0, True, False, False),
        (False, False, None, False, False, False),
    ],
)
def test_hotplug_is_switched_back_on_only_where_we_switched_it_off(armed, set_aside, live, enabled, moves, warns):
    change = hotplug.change({"hotplug": {"armed": armed, "set_aside": set_aside, "live": live}}, "a", enabled)

    assert (bool(change["move"]), bool(change["findings"])) == (moves, warns)
