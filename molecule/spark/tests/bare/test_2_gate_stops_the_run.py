"""These run before the first converge, so that "nothing is served" means something."""

import pytest

from lab.checks import running_test_servers, serves_nothing


@pytest.mark.parametrize(
    ("name", "device", "rail"), [("spark-a", "rocep1s0f1", "enp1s0f1np1"), ("spark-b", "roceP2p1s0f0", "enP2p1s0f0np0")]
)
class TestOnEitherNode:
    def stopped_run(self, playbook, nodes):
        run = playbook("site.yml")
        assert run.returncode == 2, run.stdout
        assert all(serves_nothing(host) and not running_test_servers(host) for host in nodes.values())
        return " ".join(run.stdout.split())

    def test_a_rail_at_13_gbits(self, playbook, nodes, fault, name, device, rail):
        fault(nodes[name], f"gbits-{device}", 13.3)

        output = self.stopped_run(playbook, nodes)

        assert f"FAULT rdma_13_gbits on {name} {rail}" in output
        assert "found: 13.3 Gb/s" in output
        assert "expected: at least 90 Gb/s cure: Reboot both nodes with the cable in" in output

    def test_a_missing_ipv4_gid(self, playbook, nodes, fault, name, device, rail):
        fault(nodes[name], f"no-gid-{device}")

        output = self.stopped_run(playbook, nodes)

        assert f"FAULT gid_missing on {name} {rail}" in output
        assert "cure: Give the rail its address" in output
