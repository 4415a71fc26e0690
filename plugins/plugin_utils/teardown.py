"""What stands in the way of a teardown, and how it is told."""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Interface
from typing import Any

from ..module_utils.fabric import rail_change
from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts
from . import rail_changes, services

_CURE = "To go ahead, add `-e sparkrig_take_over=true`. Or start the deployments again with `sparkrig start`."


def _rail_obstacles(node: str, facts: NodeFacts, take_over: bool) -> list[Finding]:
    found = []
    for name, cidr in facts["records"].get(rail_change.RECORD, {}).get("addresses", {}).items():
        address = IPv4Interface(cidr)
        if str(address.ip) == facts["network"]["ssh_address"]:
            found.append(finding("rail_carries_ssh", node, f"{address.ip} would be removed", "it stays", rail=name))
        # Until the deployments have stopped, their use of the link cannot be told from the owner's.
        elif not (take_over or services.running(facts)) and (users := rail_changes.users_of(facts, name, [address])):
            measured = f"{cidr} would be taken from {', '.join(sorted(users))}"
            found.append(finding("rail_change_disturbs", node, measured, "the owner's consent", rail=name, cure=_CURE))
    return found


def obstacles(facts: Mapping[str, NodeFacts], in_play: Sequence[str], take_over: bool) -> list[Finding]:
    found = services.halved_by_leaving(facts, in_play, services.installed)
    return found + [one for node in sorted(in_play) for one in _rail_obstacles(node, facts[node], take_over)]


def describe(results: Mapping[str, Mapping[str, Any]], check_mode: bool) -> str:
    lines = []
    for node, result in sorted(results.items()):
        heading = "would be done" if check_mode else "done"
        idle = "nothing was done" if result["findings"] else "there was nothing to do"
        lines += [f"On {node}, {heading}:" if result["done"] else f"On {node}, {idle}."]
        lines += [f"  {text}" for text in result["done"]]
        lines += [f"On {node}, kept:"] * bool(result["kept"]) + [f"  {text}" for text in result["kept"]]
    return "\n".join(lines)
