import json
import subprocess

from ansible_collections.sparkrig.cluster.plugins.module_utils.fabric import gate
from lab.checks import faults_of, running_test_servers
from lab.machine import CHECKOUT


def test_verify_measures_the_management_network_when_there_is_no_cable(lab):
    no_rails = json.dumps({"sparkrig_rail_interfaces": []})
    command = ["sparkrig", "verify", "-i", str(lab.inventory), "-e", no_rails, "--json"]

    result = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)

    assert "RDMA not checked" in result["link"]
    assert [(m["sender"], m["rail"]) for m in result["measurements"]] == [("spark-a", "eth0"), ("spark-b", "eth0")]


def test_a_link_throttled_in_one_direction_fails_and_names_the_sender(cluster, nodes, undo):
    undo(nodes["spark-b"], "tc qdisc del dev cable7 root")
    nodes["spark-b"].check_output("tc qdisc add dev cable7 root tbf rate 100mbit burst 64k latency 50ms")

    result = cluster().verify()

    assert not result.ok
    assert faults_of(result) == {("tcp_slow", "spark-b")}
    assert not any(map(running_test_servers, nodes.values()))


def test_the_gate_runs_on_the_nodes_without_ansible(lab, nodes):
    for name in nodes:
        copy = ["scp", "-qr", "-F", lab.ssh_config, CHECKOUT / "plugins/module_utils", f"root@{name}:/tmp/"]
        subprocess.run(copy, check=True)
    program = (
        "import json, sys; from module_utils.fabric import gate;"
        "print(json.dumps(gate.perform(*json.loads(sys.argv[1]))))"
    )

    def reach(node, tool, arguments):
        return json.loads(
            nodes[node].check_output("cd /tmp && python3 -c %s %s", program, json.dumps([tool, arguments]))
        )

    rails = {
        "spark-a": [{"interface": "wire0", "address": "192.168.100.10", "cable": 0}],
        "spark-b": [{"interface": "cable7", "address": "192.168.100.11", "cable": 0}],
    }
    report = gate.run(gate.schedule(rails, gate.Limits(rdma=False, duration=1, tcp_min_gbits=0.5)), reach)

    assert report["findings"] == []
    assert [figure["sender"] for figure in report["measurements"]] == ["spark-a", "spark-b"]
    assert not any(map(running_test_servers, nodes.values()))
