import shutil
import subprocess

import pytest
import yaml

from lab.checks import FABRIC, nccl_settings, placed, rail_addresses
from lab.recabling import FORGET, start_afresh
from lab.scenarios import CABLING, CAGES, A, B, C, D, cable
from sparkrig import Cluster


def rdma_paths(result):
    return [(m["sender"], m["receiver"], m["rail"]) for m in result.measurements if m["tool"] == "ib_write_bw"]


def test_with_no_nic_one_node_is_fine_and_a_pair_is_told_to_plug_the_cable_in(lab, pair, nodes):
    start_afresh(lab, [])

    single, both = pair(sparkrig_group="single").up(tags=FABRIC), pair().up()

    assert (single.ok, single.findings, single.link) == (True, [], "One node has no link to check.")
    assert "NCCL_NET" not in nccl_settings(nodes[A])
    assert placed(both) == {("no_cable", A, ""), ("no_cable", B, "")}
    assert both.findings[0]["measured"] == "no RDMA device at all"


def test_two_cables_make_four_rails_that_are_measured_cable_by_cable(lab, pair, nodes):
    start_afresh(lab, cable(A, 0, B, 0) + cable(A, 1, B, 1))

    result = pair().up(tags=FABRIC)

    assert (result.ok, result.findings, result.link) == (True, [], "Measured a pair with 2 cables.")
    rails = [*CAGES[0], "all rails", *CAGES[1], "all rails"]
    assert rdma_paths(result) == [(*way, rail) for way in ((A, B), (B, A)) for rail in rails]
    assert nccl_settings(nodes[B])["NCCL_IB_HCA"] == "=rocep1s0f0,roceP2p1s0f0,rocep1s0f1,roceP2p1s0f1"


@pytest.mark.parametrize(
    "wires",
    [
        cable(A, 0, B, 1) + cable(A, 1, B, 0),
        (((A, CAGES[1][0]), (B, CAGES[1][1])), ((A, CAGES[1][1]), (B, CAGES[1][0]))),
    ],
    ids=["cables", "twins"],
)
def test_crossed_rails_stop_the_run_and_work_as_wired_if_waived(lab, pair, nodes, wires):
    start_afresh(lab, wires)

    assert placed(pair().up()) == {("rails_crossed", *far) for _, far in wires}
    assert not nodes[A].file("/etc/netplan/60-sparkrig.yaml").exists
    assert pair(sparkrig_waived_findings=["rails_crossed"]).up(tags=FABRIC).ok
    assert nccl_settings(nodes[A])["NCCL_IB_SUBNET_AWARE_ROUTING"] == "1"


def test_on_a_switch_adding_reordering_and_wiping_nodes_renumbers_nobody(lab, nodes, tmp_path):
    start_afresh(lab, CABLING.wires)
    inventory = shutil.copytree(lab.inventory, tmp_path / "inventory", ignore=shutil.ignore_patterns("subsets.yml"))
    hosts = inventory / "hosts.yml"
    listed = yaml.safe_load(hosts.read_text())
    newcomer = listed["sparks"]["hosts"].pop(A)["ansible_host"]
    hosts.write_text(yaml.safe_dump(listed))
    cluster = Cluster(inventory, variables={"fabric_gate_duration": 1, "fabric_gate_tcp_warn_gbits": 0.5})
    assert cluster.up(tags="fabric").ok
    before = {node: rail_addresses(nodes[node]) for node in (B, C, D)}

    login = [f"--key={lab.key}", f"--known-hosts={lab.known_hosts}"]
    subprocess.run(["sparkrig", "init", "--add", newcomer, "-i", inventory, *login], check=True)
    grown = cluster.up(tags=FABRIC)

    assert (grown.ok, grown.findings, grown.link) == (True, [], "Measured 4 nodes on a switch.")
    assert {path[:2] for path in rdma_paths(grown)} == {(A, B), (B, C), (C, D), (D, A)}
    before[A] = {rail: ([f"192.168.{100 + n}.13"], 9000) for n, rail in enumerate(CAGES[1])}
    assert {node: rail_addresses(host) for node, host in nodes.items()} == before

    listed = yaml.safe_load(hosts.read_text())
    listed["sparks"]["hosts"] = dict(reversed(listed["sparks"]["hosts"].items()))
    hosts.write_text(yaml.safe_dump(listed, sort_keys=False))
    locked = (inventory / "hosts.lock.yml").read_text()
    for host in nodes.values():
        host.check_output(f"{FORGET} && for rail in {' '.join(CAGES[1])}; do ip address flush $rail; done")

    assert cluster.up(tags="fabric").ok
    assert {node: rail_addresses(host) for node, host in nodes.items()} == before
    assert (inventory / "hosts.lock.yml").read_text() == locked

    lab.machines.on_switch("link", "set", "port6", "mtu", "1500")
    narrow = placed(cluster.verify())
    assert narrow == {("mtu_not_carried", node, CAGES[1][0]) for node in nodes}
