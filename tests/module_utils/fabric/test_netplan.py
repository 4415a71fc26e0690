import pytest
import yaml

from ansible_collections.sparkrig.cluster.plugins.module_utils.fabric import netplan

INTERFACES = ("eth0", "eth1", "eth10")


def scan(tmp_path, text):
    (tmp_path / "owner.yaml").write_text(text)
    return netplan.scan(tmp_path / "owner.yaml", INTERFACES)


def test_our_file_names_no_default_renderer_gateway_or_dns():
    network = yaml.safe_load(netplan.render([{"interface": "no", "cidr": "10.0.0.1/24", "mtu": 9000}]))["network"]

    assert set(network) == {"version", "ethernets"}
    assert network["ethernets"]["no"]["renderer"] == "NetworkManager"
    assert not {"routes", "gateway4", "nameservers"} & set(network["ethernets"]["no"])


def test_names_are_matched_whole_and_outside_comments(tmp_path):
    found = scan(tmp_path, "network:\n  ethernets:\n    eth10: # was eth0\n      addresses: [10.0.0.1/24]\n")

    assert (found["interfaces"], found["addresses"], found["reaches_further"]) == (["eth10"], ["10.0.0.1/24"], False)


def test_a_wifi_password_never_leaves_the_file(tmp_path):
    found = scan(tmp_path, "network:\n  ethernets: {eth1: {}}\n  wifis:\n    w: {password: hunter2}\n")

    assert found["reaches_further"]
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    ("text", "link_local", "mtus"),
    [
        ("eth1:\n  link-local: [ ipv4 ]\n  mtu: 9000\n", True, [9000]),
        ("eth1:\n  link-local:\n  - ipv6\n  - ipv4\n", True, []),
        ("eth1:\n  link-local: []\n  ipv4.method: auto\n", False, []),
        ("interface-name=eth1\nmtu=9216\n[ipv4]\nmethod=link-local\n", True, [9216]),
        ("interface-name=eth1\n[ipv4]\nmethod=auto\n[ipv6]\nmethod=link-local\n", False, []),
    ],
)
def test_link_local_and_mtu_are_read_from_netplan_and_keyfiles(tmp_path, text, link_local, mtus):
    found = scan(tmp_path, text)

    assert (found["link_local"], found["mtus"]) == (link_local, mtus)
