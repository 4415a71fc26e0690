"""The tables here are synthetic."""

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.fabric import gid_check, ports
from builders import names

LINK_LOCAL = "fe80:0000:0000:0000:0000:00ff:fe00:0001"
MAPPED = "0000:0000:0000:0000:0000:ffff:0a00:0001"
SELF_ASSIGNED = "0000:0000:0000:0000:0000:ffff:a9fe:0102"
EMPTY = ":".join(["0000"] * 8)


@pytest.fixture
def device(tmp_path, monkeypatch):
    monkeypatch.setattr(ports, "INFINIBAND", tmp_path / "infiniband")

    def make(name, interface, table, pci=None, cage="p0"):
        root = tmp_path / "infiniband" / name
        texts = {"ports/1/state": "4: ACTIVE", "ports/1/rate": "200 Gb/sec (2X NDR)"}
        for index, (gid, version) in enumerate(table):
            texts[f"ports/1/gids/{index}"] = gid
            if version:
                texts[f"ports/1/gid_attrs/types/{index}"] = "RoCE v2" if version == 2 else "IB/RoCE v1"
                texts[f"ports/1/gid_attrs/ndevs/{index}"] = interface
        if pci:
            root.mkdir(parents=True)
            (tmp_path / pci).mkdir()
            (root / "device").symlink_to(tmp_path / pci)
            texts[f"device/net/{interface}/phys_port_name"] = cage
        for path, text in texts.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text + "\n")

    return make


def test_rails_are_ordered_by_cage_and_pci_address_not_by_name(device):
    device("roceP2p1s0f0", "second", [], pci="0002:01:00.0")
    device("rocep1s0f1", "other-cage", [], pci="0000:01:00.1", cage="p1")
    device("rocep1s0f0", "first", [], pci="0000:01:00.0")

    assert [port["interface"] for port in ports.read()] == ["first", "second", "other-cage"]


def test_a_moved_gid_is_found_and_fails_only_when_pinned(device):
    device("rxe0", "eth1", [(LINK_LOCAL, 2), (SELF_ASSIGNED, 2), (EMPTY, 0), (EMPTY, 0), (MAPPED, 1), (MAPPED, 2)])

    report = gid_check.check("a", wait=0)

    assert ([entry["index"] for entry in report["gids"]], report["findings"]) == ([5], [])
    assert names(gid_check.check("a", pinned_index=3, wait=0)["findings"]) == [("gid_pin_wrong", "a")]
    assert gid_check.check("a", pinned_index=5, wait=0)["findings"] == []


@pytest.mark.parametrize("entry", [(MAPPED, 1), (SELF_ASSIGNED, 2), (EMPTY, 0)])
def test_only_a_v2_entry_for_a_static_address_will_do(device, entry):
    device("rxe0", "eth1", [(LINK_LOCAL, 2), entry])

    assert names(gid_check.check("a", wait=0)["findings"]) == [("gid_missing", "a")]


def test_the_entry_must_carry_the_intended_address(device):
    device("rxe0", "eth1", [(MAPPED, 2)])
    rails = [{"interface": "eth1", "address": "10.0.0.2"}, {"interface": "eth9"}]

    assert names(gid_check.check("a", rails, wait=0)["findings"]) == [("gid_missing", "a"), ("rdma_port_missing", "a")]


@pytest.mark.usefixtures("device")
def test_no_device_at_all_is_no_pass():
    assert names(gid_check.check("a", wait=0)["findings"]) == [("no_cable", "a")]


@pytest.mark.parametrize("tab", ["\t", "    "])
def test_show_gids_is_read_with_or_without_its_ipv4_column(tab):
    rows = f"DEV|PORT|INDEX\nmlx5_0|1|1|{LINK_LOCAL}|||v2|eth1\nmlx5_0|1|4|{MAPPED}|10.0.0.1  |v2|eth1\n"

    report = gid_check.check_saved("a", rows.replace("|", tab))

    assert [(e["index"], e["address"], e["interface"]) for e in report["gids"]] == [(4, "10.0.0.1", "eth1")]
    assert names(gid_check.check_saved("a", rows.replace("|", tab).rsplit("mlx5", 1)[0])["findings"]) == [
        ("gid_missing", "a")
    ]


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_show_gids_loses_no_row_to_its_line_ends(line_end):
    rows = line_end.join((f"mlx5_0 1 1 {LINK_LOCAL} v2 eth1", f"mlx5_0 1 3 {MAPPED} 10.0.0.1 v2 eth1"))

    assert [entry["index"] for entry in gid_check.check_saved("a", rows)["gids"]] == [3]
