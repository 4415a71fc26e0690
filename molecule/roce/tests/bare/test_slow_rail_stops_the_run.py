"""This runs before the first converge, so that "nothing is served" means something."""

import pytest

from lab.checks import placed, running_test_servers, serves_nothing
from lab.scenarios import CAGES, A, B


def test_one_rail_slow_both_ways_and_one_slow_one_way_stop_site_yml(cluster, nodes, undo):
    throttled = {(A, CAGES[1][0]), (B, CAGES[0][0]), (B, CAGES[0][1])}
    for node, rail in throttled:
        undo(nodes[node], f"tc qdisc del dev {rail} root")
        nodes[node].check_output(f"tc qdisc add dev {rail} root tbf rate 15mbit burst 64k limit 8m")

    result = cluster().up()

    assert not result.ok
    assert placed(result) == {("rdma_slow", *end) for end in throttled}, result
    for figure in result.measurements:
        if (figure["tool"], (figure["sender"], figure["rail"]) in throttled) == ("ib_write_bw", True):
            assert figure["gbits"] == pytest.approx(0.015, abs=0.01)
    assert all(serves_nothing(host) and not running_test_servers(host) for host in nodes.values())
