import json

import pytest

from lab.checks import faults_of

KERNEL = "linux-nvidia-hwe-24.04"


@pytest.mark.parametrize(("name", "cage"), [("spark-a", 1), ("spark-b", 0)])
def test_nccl_settings_name_each_nodes_own_cabled_ports(nodes, name, cage):
    host = nodes[name]
    rails = f"NCCL_IB_HCA==rocep1s0f{cage},roceP2p1s0f{cage}"

    for text in (
        host.check_output("runuser -l owner -c env"),
        host.file("/etc/sparkrig/nccl.env").content_string,
    ):
        assert {rails, f"NCCL_SOCKET_IFNAME=enp1s0f{cage}np{cage}", "NCCL_NET=IB"} <= set(text.splitlines())
        assert "GID_INDEX" not in text
    block = host.file("/etc/nccl.conf").content_string.splitlines()
    assert [line for line in block if line.startswith("NCCL_")] == ["NCCL_NET_PLUGIN=none", rails]


def test_rdma_tools_are_installed(node):
    assert all(node.package(name).is_installed for name in ("rdma-core", "ibverbs-utils", "perftest"))


def test_the_owners_docker_settings_are_kept_and_backed_up(node):
    assert json.loads(node.file("/etc/docker/daemon.json").content_string) == {
        "default-shm-size": "128M",
        "log-opts": {"max-size": "50m", "max-file": "5"},
        "runtimes": {"nvidia": {"args": [], "path": "nvidia-container-runtime"}},
    }
    backup = node.file("/var/lib/sparkrig/backups/etc/docker/daemon.json").content_string
    assert json.loads(backup) == {"default-shm-size": "128M"}
    assert "nvidia" in json.loads(node.check_output("docker info --format '{{json .Runtimes}}'"))
    assert "nvidia.com/gpu=all" in node.check_output("nvidia-ctk cdi list")


def test_a_container_without_the_gpu_stops_the_run(cluster, nodes, fault):
    fault(nodes["spark-b"], "container-gpu")

    assert faults_of(cluster().up(tags="docker")) == {("container_gpu_missing", "spark-b")}


def test_a_model_on_the_cpu_is_a_fault_unless_waived(cluster):
    result = cluster(sparkrig_waived_findings=[]).up(tags="ollama")

    assert faults_of(result) == {("model_on_cpu", "spark-a"), ("model_on_cpu", "spark-b")}


def test_the_options_of_base_os_can_be_switched_on_and_off(cluster, nodes, undo):
    host = nodes["spark-a"]
    control = f"Package: {KERNEL}\nVersion: 1\nArchitecture: all\nMaintainer: lab\nDescription: stand-in\n"
    undo(host, f"dpkg --purge {KERNEL}; apt-mark unhold htop")
    host.check_output("mkdir -p /tmp/kernel/DEBIAN && printf %s %s > /tmp/kernel/DEBIAN/control", "%s", control)
    host.check_output("dpkg-deb --build /tmp/kernel && dpkg --install /tmp/kernel.deb && apt-mark hold htop")
    options = cluster(base_os_headless=True, base_os_hold_kernel_and_driver=True, base_os_gpu_clock_cap_mhz=2200)

    def state():
        return host.run("systemctl get-default; apt-mark showhold; cat /run/lab-gpu-clock-cap").stdout.split()

    assert options.up(tags="base_os", check=True).changed["spark-a"] > 0
    assert state() == ["graphical.target", "htop"]
    assert options.up(tags="base_os").ok
    assert state() == ["multi-user.target", "htop", KERNEL, "2200"]
    assert options.up(tags="base_os").changed == {"spark-a": 0, "spark-b": 0}
    assert cluster().up(tags="base_os").ok
    assert state() == ["graphical.target", "htop"]
