import yaml

from lab.checks import faults_of, running_test_servers


def test_a_rerun_shows_the_remembered_pass_of_every_rail_and_direction(cluster):
    result = cluster().up(tags="fabric_gate")

    assert result.link.startswith("Not measured again")
    assert [(m["sender"], m["rail"]) for m in result.measurements if m["tool"] == "ib_write_bw"] == [
        ("spark-a", "enp1s0f1np1"),
        ("spark-a", "enP2p1s0f1np1"),
        ("spark-a", "all rails"),
        ("spark-b", "enp1s0f0np0"),
        ("spark-b", "enP2p1s0f0np0"),
        ("spark-b", "all rails"),
    ]


def test_a_failed_verify_voids_the_pass_and_stops_nothing_that_runs(cluster, nodes, fault):
    quick = cluster(fabric_gate_duration=1)
    assert quick.up(tags="fabric_gate").ok
    fault(nodes["spark-a"], "wire-gbits", 98)

    assert faults_of(quick.verify()) == {("rdma_total_slow", "spark-a")}
    assert faults_of(quick.up(tags="fabric_gate", limit="spark-b")) == {("rdma_total_slow", "spark-a")}
    assert all(host.service("sparkrig-deployment-chat").is_running for host in nodes.values())

    waived = cluster(fabric_gate_duration=1, sparkrig_waived_findings=["rdma_total_slow"]).up(tags="fabric_gate")
    assert waived.ok
    assert ("rdma_total_slow", "waived") in [(found["name"], found["severity"]) for found in waived.findings]


def test_a_moved_gid_passes_unless_it_is_pinned(cluster, nodes, fault):
    fault(nodes["spark-b"], "moved-gid-rocep1s0f0")

    assert cluster(fabric_gate_duration=1).verify().ok
    assert faults_of(cluster(sparkrig_gid_index=3).verify()) == {("gid_pin_wrong", "spark-b")}


def test_a_run_with_no_result_row_fails(cluster, nodes, fault):
    fault(nodes["spark-b"], "no-result")

    assert faults_of(cluster(fabric_gate_duration=1).verify()) == {("measurement_failed", "spark-b")}
    assert not any(map(running_test_servers, nodes.values()))


def test_link_speed_and_pcie_width_are_judged_even_after_a_pass(cluster, nodes, fault):
    fault(nodes["spark-a"], "link-gbits", 100)
    fault(nodes["spark-b"], "pcie-width-roceP2p1s0f0", 2)

    assert faults_of(cluster().up(tags="fabric_gate")) == {("link_speed_low", "spark-a"), ("pcie_narrow", "spark-b")}


def test_the_modules_work_alone_as_their_examples_show(playbook, nodes, tmp_path):
    from ansible_collections.sparkrig.cluster.plugins.modules import ib_write_bw, iperf3, roce_gid

    tasks = [yaml.safe_load(module.EXAMPLES)[0] for module in (roce_gid, ib_write_bw, iperf3)]
    # Two cores cannot be counted on for iperf3's default of 25 Gb/s.
    defaults = {"sparkrig.cluster.iperf3": {"min_gbits": 0.5, "duration": 1}}
    plays = tmp_path / "mine.yml"
    plays.write_text(
        yaml.safe_dump([{"hosts": "sparks", "gather_facts": False, "module_defaults": defaults, "tasks": tasks}])
    )

    run = playbook(plays, "-v")

    assert run.returncode == 0, run.stdout
    for shown in ("index: 3", "gbits: 196.0", "tool: iperf3"):
        assert shown in run.stdout
    assert not any(map(running_test_servers, nodes.values()))
