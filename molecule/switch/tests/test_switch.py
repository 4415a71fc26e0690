from lab.checks import FABRIC, nccl_settings, rail_addresses
from lab.scenarios import A, B, C, D


def test_four_nodes_on_a_switch_share_two_subnets_and_each_sends_and_receives_once(cluster, nodes):
    # The lab's switch copies each frame to every port, and Soft-RoCE's timeout leaves little room for large ones.
    result = cluster(sparkrig_rail_mtu=1500).up(tags=FABRIC)

    assert (result.ok, result.findings, result.link) == (True, [], "Measured 4 nodes on a switch."), result
    for number, host in enumerate(nodes.values(), 10):
        assert sorted(rail_addresses(host).values()) == [([f"192.168.{net}.{number}"], 1500) for net in (100, 101)]
        assert "NCCL_IB_SUBNET_AWARE_ROUTING" not in nccl_settings(host)
    ways = [(m["sender"], m["receiver"]) for m in result.measurements if m["tool"] == "ib_write_bw"]
    assert ways == [way for way in ((A, B), (B, C), (C, D), (D, A)) for _ in range(3)]
