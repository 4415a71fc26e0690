import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.upgrade import firmware

DEVICES = [
    {"Name": "UEFI", "Flags": ["updatable"], "Releases": [{}]},
    {"Name": "EC", "Flags": ["updatable-hidden"], "Problems": ["require-ac-power"], "Releases": [{}]},
    {"Name": "SSD", "Flags": ["updatable"], "Releases": []},
]
LVFS = {"Id": "lvfs", "Kind": "download", "Enabled": True}


@pytest.fixture
def fwupdmgr(program):
    def install(script, remotes=(LVFS,)):
        program("fwupdmgr", f"[ $1 = get-remotes ] && echo '{json.dumps({'Remotes': remotes})}' && exit\n{script}")

    return install


def test_a_device_that_fwupd_would_skip_is_named_and_is_no_reason_to_reboot(fwupdmgr):
    fwupdmgr(f"echo '{json.dumps({'Devices': DEVICES})}'")

    due, found = firmware.look("a")

    assert (due, [one["measured"] for one in found]) == (["UEFI"], ["EC: require-ac-power"])
    assert firmware.not_installed("a")[0]["measured"] == "UEFI: its update is still offered"


def test_nothing_to_do_is_no_failure(fwupdmgr):
    fwupdmgr("echo No updatable devices; exit 2")

    assert (firmware.look("a"), firmware.not_installed("a")) == (([], []), [])


def test_a_failed_refresh_stops_the_first_look_and_not_the_install(fwupdmgr):
    offered = json.dumps({"Devices": [{"Name": "EC", "Flags": ["updatable"], "Releases": [{}]}]})
    fwupdmgr(f"[ $1 = refresh ] && echo 'no route' >&2 && exit 1; echo '{offered}'")

    with pytest.raises(FindingError, match="no route"):
        firmware.look("a")
    assert firmware.look("a", has_lists=True) == (["EC"], [])


def test_no_source_of_firmware_does_not_pass_for_up_to_date(fwupdmgr):
    fwupdmgr("exit 2", [LVFS | {"Enabled": False}, {"Id": "vendor-directory", "Kind": "directory", "Enabled": True}])

    due, found = firmware.look("a")

    assert (due, [one["name"] for one in found]) == ([], ["not_checked"])
