"""Switches the NIC's hotplug off, and back on if it was sparkrig that switched it off."""

from typing import TypedDict

from ..module_utils.fabric.hotplug import MARKER, SET_ASIDE
from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts


class HotplugChange(TypedDict):
    # From and to; empty if the marker is where it should be.
    move: list[str]
    findings: list[Finding]


def change(facts: NodeFacts, node: str, enabled: bool) -> HotplugChange:
    state = facts["hotplug"]
    if enabled:
        move = [SET_ASIDE, MARKER] if state["set_aside"] else []
        # Without any marker it was the owner who switched it off, and a reboot would change nothing.
        pending = state["live"] == 0 and (state["set_aside"] or state["armed"])
    else:
        move = [MARKER, SET_ASIDE] if state["armed"] else []
        pending = state["live"] == 1
    states = ("it is still off", "on") if enabled else ("it is still on", "off")
    return HotplugChange(
        move=list(map(str, move)), findings=[finding("hotplug_needs_reboot", node, *states)] if pending else []
    )
