import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.checks import placed, rail_addresses, running_test_servers
from lab.scenarios import CAGES, PAIR, A, B

pytestmark = pytest.mark.usefixtures("set_up_pair")
FIRST, TWIN = CAGES[1]


def test_drifted_rails_are_named_by_verify_and_repaired_by_site_yml(pair, nodes):
    before = [rail_addresses(nodes[node]) for node in PAIR]
    nodes[A].check_output(f"ip link set {FIRST} mtu 1500 && ip address flush {TWIN}")
    nodes[B].check_output(f"ip address flush {TWIN} && ip address add 169.254.8.8/16 dev {TWIN}")

    named = {("mtu_mismatch", A, FIRST), ("rail_address_missing", A, TWIN), ("rail_address_missing", B, TWIN)}
    assert placed(pair().verify()) == named
    repaired = pair().up(tags="fabric,fabric_gate")
    assert (repaired.ok, repaired.findings) == (True, [])
    assert [rail_addresses(nodes[node]) for node in PAIR] == before


def test_a_pass_holds_until_the_link_flaps_and_a_slower_one_warns(lab, pair, nodes, fault):
    assert pair().up(tags="fabric_gate").ok
    fault(nodes[B], "gbits-roceP2p1s0f1", 91)
    assert pair().up(tags="fabric_gate").link.startswith("Not measured again")

    nodes[B].check_output(
        f"nmcli device disconnect {TWIN} && ip link set {TWIN} down && nmcli connection up netplan-{TWIN}"
    )
    slower = pair().up(tags="fabric_gate")

    assert (slower.ok, placed(slower, "warning")) == (True, {("link_slower", B, TWIN)})
    options = ["-i", lab.inventory, "-e", "sparkrig_group=pair fabric_gate_duration=1"]
    table = subprocess.check_output(["sparkrig", "verify", *options], text=True)
    assert ["ib_write_bw", B, A, TWIN, "91", "90", "91"] in [line.split() for line in table.splitlines()]


@pytest.mark.parametrize("verdict", ["drop", "reject with tcp reset"])
def test_a_firewall_that_lets_only_the_tests_through_is_named(pair, nodes, undo, verdict):
    undo(nodes[B], "nft delete table inet owners")
    rule = f"iifname {TWIN} tcp flags == syn tcp dport != 18516 {verdict}"
    nodes[B].check_output("apt-get install -y nftables")
    nodes[B].check_output(
        "nft %s", f"table inet owners {{ chain filter {{ type filter hook input priority 0; {rule}; }}; }}"
    )

    assert placed(pair().verify()) == {("firewall_blocks", B, TWIN)}


def test_a_perftest_that_hangs_is_ended_and_named(pair, nodes, fault):
    fault(nodes[A], "hang-roceP2p1s0f1")

    result = pair().verify()

    assert placed(result) == {("measurement_failed", A, TWIN)}
    assert "gave no result within" in result.findings[0]["measured"]
    assert not any(running_test_servers(nodes[node]) for node in PAIR)


def test_a_busy_link_rests_on_its_pass_and_without_one_is_not_failed_for_its_traffic(pair, nodes, fault, undo):
    limits = {"fabric_gate_rail_min_gbits": 1, "fabric_gate_total_min_gbits": 1}
    assert pair(**limits).up(tags="fabric_gate").ok
    owners = "systemd-run --unit=owners --collect iperf3"
    for node, options in ((B, "--server"), (A, "--client 192.168.100.11 --bitrate 2G --time 600")):
        undo(nodes[node], "systemctl stop owners")
        nodes[node].check_output(f"{owners} {options} && sleep 1")
    fault(nodes[A], "gbits-rocep1s0f1", 0.6)

    rested, measured = pair(**limits).verify(), pair(**limits, fabric_gate_port=18600).verify()

    assert rested.link.startswith("Not measured: the link is busy")
    for result in (rested, measured):
        assert (result.ok, ("link_busy", A, FIRST) in placed(result, "warning")) == (True, True), result
    nodes[A].check_output("systemctl stop owners")
    assert placed(pair(**limits, fabric_gate_port=18600).up(tags="fabric_gate")) == {("rdma_slow", A, FIRST)}


def test_a_taken_port_is_named_with_its_holder_which_keeps_running(pair, nodes, undo):
    undo(nodes[B], "systemctl stop owners")
    nodes[B].check_output("systemd-run --unit=owners --collect python3 -m http.server 18516 --directory /var/empty")

    result = pair().verify()

    assert placed(result) == {("test_server_failed", B, TWIN)}
    assert "owners.service" in result.findings[0]["measured"]
    assert nodes[B].service("owners").is_running
    assert not any(running_test_servers(nodes[node]) for node in PAIR)


def test_two_gates_take_turns_and_one_that_cannot_wait_says_who_has_the_link(pair, nodes, undo):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: pair().verify(), range(2)))
    assert [(result.ok, result.findings) for result in results] == [(True, [])] * 2

    undo(nodes[A], "rm /run/sparkrig/link.lease")
    nodes[A].check_output("echo %s > /run/sparkrig/link.lease", json.dumps(["another laptop", 1e9]))
    refused = pair(fabric_gate_lock_timeout=1).verify()
    assert (placed(refused), refused.measurements) == ({("link_locked", A, "")}, [])
    assert "another laptop" in refused.findings[0]["measured"]


def test_hotplug_is_switched_off_and_on_again(pair, nodes, undo):
    marker = "/etc/nvidia/cx7-hotplug-enabled"
    undo(nodes[A], "rm -r /etc/nvidia")
    nodes[A].check_output(f"mkdir /etc/nvidia && echo as shipped > {marker}")

    assert pair(fabric_nic_hotplug=False).up(tags="fabric", check=True).changed == {A: 1, B: 0}
    assert pair(fabric_nic_hotplug=False).up(tags="fabric").changed == {A: 1, B: 0}
    assert not nodes[A].file(marker).exists
    assert pair().up(tags="fabric").changed == {A: 1, B: 0}
    assert nodes[A].check_output("cat /etc/nvidia/*") == nodes[A].file(marker).content_string.strip() == "as shipped"
    assert not nodes[B].file(marker).exists


def test_a_lock_file_that_cannot_be_written_only_warns(pair):
    result = pair(sparkrig_lock_file="/proc/sparks.lock.yml").up(tags="fabric")

    assert (result.ok, placed(result, "warning")) == (True, {("lock_file_not_written", "", "")})
