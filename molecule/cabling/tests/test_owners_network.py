import json

import pytest

from lab.checks import placed, rail_addresses
from lab.recabling import start_afresh
from lab.scenarios import CAGES, PAIR, A, B, cable, switch

FIRST, TWIN = CAGES[1]
OTHER_NETWORKS = {
    "lan": ("ip address add 192.168.100.77/24 dev eth0", "ip address delete 192.168.100.77/24 dev eth0"),
    "vpn": ("ip route add 192.168.100.0/25 dev eth0 table 52", "ip route flush table 52"),
    "docker": ("docker network create --subnet 192.168.100.0/24 owners", "docker network rm owners"),
}


def addresses(nodes):
    return [rail_addresses(nodes[node])[rail] for node in PAIR for rail in CAGES[1]]


def planned(*ends):
    return [([f"192.168.{end}"], 9000) for end in ends]


@pytest.mark.parametrize("network", OTHER_NETWORKS)
def test_a_subnet_in_use_is_avoided_and_refused_if_asked_for(lab, pair, nodes, undo, network):
    start_afresh(lab, cable(A, 1, B, 1))
    undo(nodes[B], OTHER_NETWORKS[network][1])
    nodes[B].check_output(OTHER_NETWORKS[network][0])

    asked = pair(sparkrig_rail_subnets=["192.168.100.0/24", "192.168.101.0/24"]).up()

    assert placed(asked) == {("rail_subnet_overlap", B, FIRST)}
    assert pair().up(tags="fabric").ok
    assert addresses(nodes) == planned("101.10", "102.10", "101.11", "102.11")


def test_an_overlap_that_comes_later_is_named_and_mended_with_consent(pair, nodes, undo):
    undo(nodes[A], "ip route flush table 52")
    nodes[A].check_output("ip route add 192.168.102.0/23 dev eth0 table 52")

    refused = pair().up()

    assert placed(refused) == {("rail_change_disturbs", node, TWIN) for node in PAIR}
    assert f"192.168.102.0/24 overlaps 192.168.102.0/23 on eth0 of {A}" in refused.findings[0]["measured"]
    assert pair(sparkrig_take_over=True).up(tags="fabric").ok
    assert addresses(nodes) == planned("101.10", "100.10", "101.11", "100.11")


def test_a_rival_file_and_a_rival_profile_are_named_and_give_way_with_consent(pair, nodes):
    before = addresses(nodes)
    rival = {"network": {"ethernets": {FIRST: {"addresses": ["192.168.110.1/24"]}}}}
    nodes[A].check_output("umask 77 && echo %s > /etc/netplan/99-nvidia-sync-cluster.yaml", json.dumps(rival))
    nodes[A].check_output(f"netplan generate && nmcli connection reload && nmcli connection up netplan-{FIRST}")
    profile = f"type ethernet con-name mine ifname {TWIN} ipv4.method manual ipv4.addresses 192.168.111.1/24"
    nodes[B].check_output(f"nmcli connection add {profile} && nmcli connection up mine")

    assert placed(pair().up()) == {("rail_change_disturbs", A, FIRST), ("rail_change_disturbs", B, TWIN)}
    assert pair(sparkrig_take_over=True).up(tags="fabric").ok
    assert addresses(nodes) == before
    assert nodes[A].file("/var/lib/sparkrig/backups/etc/netplan/99-nvidia-sync-cluster.yaml").contains("192.168.110.1")


def test_twins_addressed_crosswise_on_one_wire_are_straightened(lab, pair, nodes):
    start_afresh(lab, switch(A, B))
    for node, ends in ((A, ("100.1", "101.1")), (B, ("101.2", "100.2"))):
        by_hand(nodes[node], *ends)

    assert pair(sparkrig_take_over=True).up(tags="fabric").ok
    assert addresses(nodes) == planned("100.1", "101.1", "100.2", "101.2")


def by_hand(host, *ends):
    for rail, end in zip(CAGES[1], ends, strict=True):
        settings = f"ifname {rail} ipv4.method manual ipv4.addresses 192.168.{end}/24"
        host.check_output(
            f"nmcli connection add type ethernet con-name my-{rail} {settings} && nmcli connection up my-{rail}"
        )


def test_a_pair_set_up_by_hand_with_a_stack_on_it_is_left_alone_until_the_owner_consents(lab, pair, nodes, undo):
    start_afresh(lab, cable(A, 1, B, 1))
    by_hand(nodes[A], "100.10", "100.20")
    by_hand(nodes[B], "100.11", "100.21")
    head = {
        "image": "ubuntu:24.04",
        "network_mode": "host",
        "init": True,
        "command": "busybox httpd -f -p 192.168.100.20:6379",
    }
    compose = "docker compose -p stack -f /root/compose.json"
    nodes[A].check_output("apt-get update && apt-get install -y docker-compose")
    nodes[A].check_output("echo %s > /root/compose.json", json.dumps({"services": {"head": head}}))
    undo(nodes[A], f"{compose} down")
    nodes[A].check_output(f"{compose} up --wait")
    look = "nmcli -t connection show --active; cat /sys/class/net/en*/carrier_changes; docker ps -q; ls /etc/netplan"
    before = [nodes[node].check_output(look) for node in PAIR]

    refused = pair().up()

    assert placed(refused) == {("docker_restart_disturbs", A, "")} | {("rail_change_disturbs", n, TWIN) for n in PAIR}
    told = next(f["measured"] for f in refused.findings if f["name"] == "rail_change_disturbs")
    for part in ("192.168.100.20/24 would be replaced by 192.168.101.10/24", "under busybox", "stack-head-1"):
        assert part in told
    assert (refused.changed, [nodes[node].check_output(look) for node in PAIR]) == ({A: 0, B: 0}, before)
    assert pair(sparkrig_take_over=True).up(tags="fabric,fabric_gate").ok
    assert addresses(nodes) == planned("100.10", "101.10", "100.11", "101.11")
