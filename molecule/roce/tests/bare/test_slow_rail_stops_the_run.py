"""This runs before the first converge, so that "nothing is served" means something."""

from lab.checks import placed, running_test_servers, serves_nothing
from lab.scenarios import CAGES, A, B


def test_one_rail_slow_both_ways_and_one_slow_one_way_stop_site_yml(cluster, nodes, undo):
    # With large frames the queue would outlast Soft-RoCE's timeout, which has crashed the kernel.
    small_frames = cluster(sparkrig_rail_mtu=1500)
    assert small_frames.up(tags="fabric").ok
    throttled = {(A, CAGES[1][0]), (B, CAGES[0][0]), (B, CAGES[0][1])}
    for node, rail in throttled:
        undo(nodes[node], f"tc qdisc del dev {rail} root")
        nodes[node].check_output(f"tc qdisc add dev {rail} root tbf rate 45mbit burst 64k limit 2m")

    result = small_frames.up()

    assert not result.ok
    assert placed(result) == {("rdma_slow", *end) for end in throttled}, result
    for figure in result.measurements:
        if (figure["tool"], (figure["sender"], figure["rail"]) in throttled) == ("ib_write_bw", True):
            assert 0 < figure["gbits"] < 0.05
    assert all(serves_nothing(host) and not running_test_servers(host) for host in nodes.values())
