import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.upgrade import firmware


def test_a_failed_refresh_stops_the_first_look_and_not_the_install(program):
    offered = json.dumps({"Devices": [{"Name": "EC", "Flags": ["updatable"], "Releases": [{}]}]})
    program("fwupdmgr", f"[ $1 = refresh ] && echo 'no route' >&2 && exit 1; echo '{offered}'")

    with pytest.raises(FindingError, match="no route"):
        firmware.look("a")
    assert firmware.look("a", has_lists=True) == (["EC"], [])
