import json

import pytest


def test_tools_and_time_sync_are_installed(node):
    tools = "git curl wget htop nvtop netstat ethtool iperf3 sar rsync pip3 gcc"
    assert [tool for tool in tools.split() if not node.exists(tool)] == []
    assert node.service("systemd-timesyncd").is_enabled


def test_logind_keeps_shared_memory(node):
    login = "org.freedesktop.login1 /org/freedesktop/login1 org.freedesktop.login1.Manager"
    assert node.check_output(f"busctl get-property {login} RemoveIPC") == "b false"


def test_docker_was_installed_for_the_login_user_with_bounded_logs(node):
    create = "tar -c --files-from /dev/null | docker import - empty >/dev/null && docker create empty /none"
    container = node.check_output("runuser -u owner -- sh -c %s", create)
    options = node.check_output("docker inspect --format '{{json .HostConfig.LogConfig.Config}}' %s", container)
    node.check_output("docker rm %s", container)

    assert json.loads(options) == {"max-size": "50m", "max-file": "5"}


@pytest.mark.parametrize("user", ["owner", "sparkrig"])
@pytest.mark.parametrize("peer", ["spark-a", "spark-b"])
def test_accounts_log_in_over_the_rail_by_name(node, user, peer):
    assert node.check_output(f"runuser -u {user} -- ssh -o BatchMode=yes {peer}-rail0 uname -n") == peer


def test_each_node_has_keys_of_its_own_and_the_owner_keeps_theirs(nodes, lab):
    homes = ("/home/owner", "/var/lib/sparkrig/home")
    keys = {host.file(f"{home}/.ssh/sparkrig_ed25519").sha256sum for host in nodes.values() for home in homes}

    assert len(keys) == 4
    owners_key = lab.key.with_suffix(".pub").read_text()
    assert nodes["spark-a"].file("/home/owner/.ssh/authorized_keys").content_string.startswith(owners_key)


@pytest.mark.parametrize(("name", "interface", "address"), [("spark-a", "wire0", ".10"), ("spark-b", "cable7", ".11")])
def test_the_rail_is_addressed_whatever_its_name(nodes, name, interface, address):
    host = nodes[name]

    assert f"192.168.100{address}" in host.interface(interface).addresses
    assert host.file(f"/sys/class/net/{interface}/mtu").content_string == "9000\n"
    assert host.file("/etc/netplan/60-sparkrig.yaml").mode == 0o600
    assert host.run("systemctl is-active sparkrig-rail-undo.timer").failed
    assert host.check_output("runuser -l owner -c 'echo $GLOO_SOCKET_IFNAME $NCCL_NET'") == f"{interface} Socket"
