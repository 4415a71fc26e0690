"""A gate takes these machines over a minute, so each test makes several faults, and they run in this order."""

from lab.checks import placed, rail_addresses, running_test_servers
from lab.scenarios import CAGES, A, B

# Soft-RoCE has no PCI address, so the twins are in the order of their names.
RAILS = {A: CAGES[1][::-1], B: CAGES[0][::-1]}


def gid_index(host, device, address):
    gid = "0000:0000:0000:0000:0000:ffff:" + bytes(map(int, address.split("."))).hex(":", 2)
    return int(host.check_output(f"grep -l {gid} /sys/class/infiniband/{device}/ports/1/gids/*").rpartition("/")[2])


def test_a_healthy_link_raises_nothing_and_is_not_measured_twice(cluster, nodes):
    result = cluster().up(tags="fabric_gate")

    assert (result.ok, result.findings) == (True, [])
    assert result.link.startswith("Not measured again")
    rdma = [(m["sender"], m["rail"]) for m in result.measurements if m["tool"] == "ib_write_bw"]
    assert rdma == [(node, rail) for node, rails in RAILS.items() for rail in (*rails, "all rails")]
    assert all(host.service("sparkrig-deployment-chat").is_running for host in nodes.values())


def test_a_169_254_address_is_a_fault_and_the_gid_that_it_moved_fails_a_pin(cluster, nodes):
    rail, host = RAILS[B][0], nodes[B]
    usual = gid_index(host, "roceP2p1s0f0", "192.168.100.11")
    host.check_output(
        f"ip address delete 192.168.100.11/24 dev {rail} && ip address add 169.254.8.8/16 dev {rail}"
        f" && ip address add 192.168.100.11/24 dev {rail}"
    )
    assert placed(cluster().verify()) == {("rail_address_extra", B, rail)}
    host.check_output(f"ip address delete 169.254.8.8/16 dev {rail}")
    assert gid_index(host, "roceP2p1s0f0", "192.168.100.11") != usual

    assert placed(cluster(sparkrig_gid_index=usual).verify()) == {("gid_pin_wrong", B, rail)}


def test_that_gid_passes_unpinned_and_a_busy_link_does_not_fail(cluster, nodes, undo):
    for host in nodes.values():
        undo(host, "systemctl stop owners")
    owners = "systemd-run --unit=owners --collect iperf3"
    nodes[B].check_output(f"{owners} --server && until ss -ltn | grep -q :5201; do sleep 1; done")
    nodes[A].check_output(f"{owners} --client 192.168.101.11 --bidir --bitrate 30M --time 900")

    result = cluster().up(tags="fabric_gate")

    assert (result.ok, placed(result)) == (True, set()), result
    assert result.link.startswith("Measured a pair with one cable. Other programs were using the link")
    assert nodes[A].service("owners").is_running


def test_ufw_is_named_and_then_opened_for_the_peer_on_the_rails_alone(cluster, nodes):
    host = nodes[B]
    host.check_output("ufw allow 22/tcp && ufw --force enable")

    assert placed(cluster().verify()) == {("firewall_blocks", B, rail) for rail in RAILS[B]}
    assert cluster().up(tags="fabric").changed == {A: 0, B: 1}

    assert set(host.check_output("ufw show added").splitlines()[1:]) == {"ufw allow 22/tcp"} | {
        f"ufw allow in on {rail} from 192.168.{net}.10 to 192.168.{net}.11 comment 'sparkrig'"
        for net, rail in zip((100, 101), RAILS[B], strict=True)
    }


def once(host, condition, action):
    host.check_output("systemd-run sh -c %s", f"until {condition} | grep -q .; do sleep 0.5; done; sync; {action}")


def test_a_peer_that_dies_during_a_test_is_named_and_comes_back_with_its_rails(lab, cluster, nodes, undo):
    # Soft-RoCE crashes the kernel if its packets wait long in a queue.
    for rail in RAILS[A]:
        undo(nodes[A], f"tc qdisc del dev {rail} root")
        nodes[A].check_output(f"tc qdisc replace dev {rail} root noqueue")
    before = rail_addresses(nodes[B])
    once(nodes[B], "ss -Htn state established sport = :18515", "echo c > /proc/sysrq-trigger")

    # A shared connection to a dead node would use up each step's whole time limit.
    result = cluster(ansible_ssh_args="-o ControlPath=none", ansible_timeout=15).verify()
    lab.machines.monitor(B, "system_reset")
    lab.wait_for(B)

    assert {("node_lost", B, "all rails"), ("measurement_failed", A, RAILS[A][1])} <= placed(result), result
    assert not running_test_servers(nodes[A])
    assert rail_addresses(nodes[B]) == before


def test_a_change_that_cuts_ssh_or_ends_in_a_reboot_is_undone_by_the_node(lab, cluster, nodes):
    before = {node: rail_addresses(host) for node, host in nodes.items()}
    changed = "ip address show to 192.168.111.0/24"
    drop = "table inet cut { chain cut { type filter hook input priority 0; iifname control0 drop; }; }"
    once(nodes[A], changed, f"nft '{drop}'")
    once(nodes[B], changed, "echo b > /proc/sysrq-trigger")
    subnets = ["192.168.110.0/24", "192.168.111.0/24"]

    result = cluster(sparkrig_rail_subnets=subnets, sparkrig_take_over=True, fabric_undo_after=40).up(tags="fabric")

    # The other node may be back in time for the login.
    assert placed(result) - {("rail_change_unconfirmed", B, "")} == {("rail_change_unconfirmed", A, "")}, result
    lab.wait_for(B)
    for address in ("192.168.100.10", "192.168.101.10"):
        nodes[B].check_output("timeout 200 sh -c %s", f"until ping -c1 -W2 {address}; do sleep 2; done")
    lab.machines.monitor(A, "system_reset")
    lab.wait_for(A)
    assert {node: rail_addresses(host) for node, host in nodes.items()} == before
    assert not any(host.run("ls /etc/systemd/system/sparkrig-rail-*").stdout for host in nodes.values())


def test_after_those_reboots_nothing_needs_changing_and_the_link_is_measured_through_ufw(cluster, nodes):
    result = cluster().up()

    assert (result.ok, result.changed, result.link) == (True, {A: 0, B: 0}, "Measured a pair with one cable."), result
    # The machines have no way to Ollama's library, so the model cannot be sized.
    assert ([found["name"] for found in result.findings], len(result.endpoints)) == (["fit_unknown"], 2)
    assert "Status: active" in nodes[B].check_output("ufw status")


def test_a_nic_that_has_left_the_bus_is_named_as_a_missing_cable(cluster, nodes):
    for rail in RAILS[A]:
        nodes[A].check_output(f"echo 1 > /sys/class/net/{rail}/device/../remove")

    assert placed(cluster().up()) == {("no_cable", A, "")}
