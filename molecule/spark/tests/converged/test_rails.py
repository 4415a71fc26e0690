import json

import pytest

from lab.checks import faults_of

RAILS = {"spark-a": ("enp1s0f1np1", "enP2p1s0f1np1"), "spark-b": ("enp1s0f0np0", "enP2p1s0f0np0")}
OWNERS_FILE = "/etc/netplan/40-cx7.yaml"


def addresses(nodes):
    links = {name: json.loads(host.check_output("ip -j -4 address")) for name, host in nodes.items()}
    return [
        (info["local"], link["mtu"])
        for name, rails in RAILS.items()
        for rail in rails
        for link in links[name]
        if link["ifname"] == rail
        for info in link["addr_info"]
    ]


@pytest.fixture
def set_up_by_hand(lab, nodes):
    """Leaves the rails as an owner who followed a guide would have them."""

    def set_up(*ends):
        for lock_file in lab.inventory.glob("*.lock.yml"):
            lock_file.unlink()
        pairs = iter(ends)
        for name, host in nodes.items():
            ethernets = {rail: {"addresses": [f"{next(pairs)}/24"], "mtu": 1500} for rail in RAILS[name]}
            text = json.dumps({"network": {"version": 2, "renderer": "NetworkManager", "ethernets": ethernets}})
            host.check_output("rm -f /etc/netplan/* /var/lib/sparkrig/records/rails.json")
            host.check_output(
                f"umask 77 && echo %s > {OWNERS_FILE} && netplan generate && nmcli connection reload", text
            )
            for rail in RAILS[name]:
                host.check_output(f"nmcli connection up netplan-{rail}")

    return set_up


def test_each_rail_has_a_subnet_of_its_own_that_outlives_network_manager(nodes):
    nodes["spark-b"].check_output(
        "systemctl stop NetworkManager && rm -r /run/NetworkManager"
        f" && for rail in {' '.join(RAILS['spark-b'])}; do ip address flush $rail; ip link set $rail mtu 1500; done"
        " && netplan generate && systemctl start NetworkManager && nm-online --wait-for-startup --quiet"
    )

    assert addresses(nodes) == [(f"192.168.{end}", 9000) for end in ("100.10", "101.10", "100.11", "101.11")]


def test_valid_addresses_are_kept_but_not_reapplied_under_a_deployment_without_consent(cluster, nodes, set_up_by_hand):
    ends = ("192.168.102.1", "192.168.103.1", "192.168.102.2", "192.168.103.2")
    set_up_by_hand(*ends)

    refused = cluster().up(tags="fabric")

    assert faults_of(refused) == {("rail_change_disturbs", "spark-a"), ("rail_change_disturbs", "spark-b")}
    assert "under the deployment chat" in refused.findings[-1]["measured"]
    assert addresses(nodes) == [(end, 1500) for end in ends]
    assert cluster(sparkrig_take_over=True).up(tags="fabric").ok
    assert addresses(nodes) == [(end, 9000) for end in ends]
    assert not nodes["spark-a"].file(OWNERS_FILE).exists
    assert nodes["spark-a"].file(f"/var/lib/sparkrig/backups{OWNERS_FILE}").contains("192.168.102.1")


def test_both_rails_in_one_subnet_are_renumbered_only_with_consent(cluster, nodes, set_up_by_hand):
    ends = ("192.168.100.10", "192.168.100.20", "192.168.100.11", "192.168.100.21")
    set_up_by_hand(*ends)

    refused = cluster().up()

    assert faults_of(refused) == {("rail_change_disturbs", "spark-a"), ("rail_change_disturbs", "spark-b")}
    assert addresses(nodes) == [(end, 1500) for end in ends]
    assert cluster(sparkrig_take_over=True).up(tags="fabric").ok
    assert addresses(nodes) == [(f"192.168.{end}", 9000) for end in ("100.10", "101.10", "100.11", "101.11")]


def test_a_change_that_is_never_confirmed_is_undone_by_the_node(playbook, nodes, tmp_path):
    before = addresses(nodes)
    rails = [{"interface": RAILS["spark-a"][0], "cidr": "192.168.103.9/24", "mtu": 1500}]
    task = {"sparkrig.cluster.fabric_rails": {"state": "applied", "rails": rails, "undo_after": 10}}
    plays = tmp_path / "unconfirmed.yml"
    plays.write_text(json.dumps([{"hosts": "spark-a", "become": True, "gather_facts": False, "tasks": [task]}]))
    host = nodes["spark-a"]
    written = host.file("/etc/netplan/60-sparkrig.yaml").content_string

    assert "changed=1" in playbook(plays).stdout
    host.check_output("timeout 120 sh -c 'while [ -e /var/lib/sparkrig/rail-undo ]; do sleep 1; done'")

    assert addresses(nodes) == before
    assert host.file("/etc/netplan/60-sparkrig.yaml").content_string == written
