import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.upgrade import firmware

DEVICES = [
    {"Name": "UEFI", "Flags": ["updatable"], "Releases": [{}]},
    {"Name": "EC", "Flags": ["updatable-hidden"], "Problems": ["require-ac-power"], "Releases": [{}]},
    {"Name": "SSD", "Flags": ["updatable"], "Releases": []},
]


def test_a_device_that_fwupd_would_skip_is_named_and_is_no_reason_to_reboot(program):
    program("fwupdmgr", f"echo '{json.dumps({'Devices': DEVICES})}'")

    due, found = firmware.look("a")

    assert (due, [one["measured"] for one in found]) == (["UEFI"], ["EC: require-ac-power"])
    assert firmware.not_installed("a")[0]["measured"] == "UEFI: its update is still offered"


def test_nothing_to_do_is_no_failure(program):
    program("fwupdmgr", "echo No updatable devices; exit 2")

    assert (firmware.look("a"), firmware.not_installed("a")) == (([], []), [])


def test_a_failed_refresh_stops_the_first_look_and_not_the_install(program):
    offered = json.dumps({"Devices": [{"Name": "EC", "Flags": ["updatable"], "Releases": [{}]}]})
    program("fwupdmgr", f"[ $1 = refresh ] && echo 'no route' >&2 && exit 1; echo '{offered}'")

    with pytest.raises(FindingError, match="no route"):
        firmware.look("a")
    assert firmware.look("a", has_lists=True) == (["EC"], [])
