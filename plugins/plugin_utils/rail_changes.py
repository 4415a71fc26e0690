"""What must change on a node for its rails to be as planned, and whom that would disturb."""

from collections.abc import Sequence
from ipaddress import IPv4Interface
from typing import TypedDict

from ..module_utils.fabric import netplan
from ..module_utils.fabric.netplan import OwnerFile, RailSettings
from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts

ETHERNET_MTU = 1500


class RailChange(TypedDict):
    needed: bool
    rails: list[RailSettings]
    set_aside: list[str]


def _in_force(facts: NodeFacts, rail: RailSettings) -> bool:
    live = facts["network"]["interfaces"][rail["interface"]]
    return (live["addresses"], live["mtu"]) == ([rail["cidr"]], rail["mtu"])


def _owner_keeps(rail: RailSettings, files: Sequence[OwnerFile]) -> bool:
    """Whether the settings would survive a reboot."""
    own = [file for file in files if rail["interface"] in file["interfaces"]]
    mtus = [mtu for file in own for mtu in file["mtus"]] or [ETHERNET_MTU]
    return any(rail["cidr"] in file["addresses"] for file in own) and rail["mtu"] in mtus


def _rival_files(node: str, facts: NodeFacts, rivals: Sequence[OwnerFile], names: set[str]) -> list[Finding]:
    """A file may also name the empty cage, as NVIDIA's does, but no port that is in use."""
    interfaces = facts["network"]["interfaces"]
    idle = {p["interface"] for p in facts["rdma"] if not interfaces.get(p["interface"], {"carrier": False})["carrier"]}
    found = []
    for file in rivals:
        shared = file["reaches_further"] or set(file["interfaces"]) - names - idle
        measured = f"{file['path']} names {', '.join(file['interfaces'] + file['addresses'])}"
        found.append(
            finding(
                "netplan_file_shared" if shared else "netplan_file_set_aside", node, measured, "one file for the rails"
            )
        )
    return found


def _disturbances(node: str, facts: NodeFacts, rail: RailSettings, take_over: bool) -> list[Finding]:
    name, ssh_address = rail["interface"], facts["network"]["ssh_address"]
    live = [IPv4Interface(cidr) for cidr in facts["network"]["interfaces"][name]["addresses"]]
    replaced = [address for address in live if str(address) != rail["cidr"]]
    if ssh_address in (str(address.ip) for address in replaced):
        return [finding("rail_carries_ssh", node, f"{ssh_address} would become {rail['cidr']}", "it stays", rail=name)]
    # A 169.254 address that nobody asked for is NetworkManager's own fallback.
    asked_for = any(file["link_local"] for file in facts["netplan"]["owner_files"] if name in file["interfaces"])
    lost = [address for address in replaced if asked_for or not address.is_link_local]
    users = {user for address in live for user in facts["network"]["users"].get(str(address.ip), ())}
    users.update(*(port["users"] for port in facts["rdma"] if port["interface"] == name))
    harms = [f"{', '.join(map(str, lost))} would be replaced by {rail['cidr']}"] if lost else []
    direct = {str(address.network) for address in live} | {"169.254.0.0/16"}
    routes = [r["destination"] for r in facts["network"]["routes"] if r["interface"] == name]
    if routed := [destination for destination in routes if destination not in direct]:
        harms.append(f"the route to {', '.join(routed)} would be lost")
    if users:
        harms.append(f"the link would drop for a moment under {', '.join(sorted(users))}")
    if harms and not take_over:
        return [finding("rail_change_disturbs", node, "; ".join(harms), "the owner's consent", rail=name)]
    return []


def decide(
    node: str, facts: NodeFacts, rails: Sequence[RailSettings], take_over: bool
) -> tuple[RailChange, list[Finding]]:
    names = {rail["interface"] for rail in rails}
    state = facts["netplan"]
    owner_files = [file for file in state["owner_files"] if names & set(file["interfaces"])]
    # NetworkManager's own profiles need not go: ours outrank them.
    rivals = [file for file in owner_files if file["path"].endswith(".yaml")]
    if state["ours"]:
        stored = state["ours"] == netplan.render(rails) and not rivals and not state["unconfirmed"]
    else:
        stored = all(_owner_keeps(rail, owner_files) for rail in rails)
    if not rails or (stored and all(_in_force(facts, rail) for rail in rails)):
        return RailChange(needed=False, rails=list(rails), set_aside=[]), []
    found = _rival_files(node, facts, rivals, names)
    for file in (file for file in owner_files if file not in rivals and not state["ours"]):
        found.append(finding("profile_outranked", node, file["path"], "one profile for each rail"))
    if (
        not facts["units"]["NetworkManager.service"]["active"]
        or "netplan.io" not in facts["packages"]["installed"].split()
    ):
        found.append(finding("network_manager_missing", node, "one is missing or stopped", "both, as DGX OS has them"))
    for rail in rails:
        if not (state["ours"] and _in_force(facts, rail) and not rivals):
            found += _disturbances(node, facts, rail, take_over)
    return RailChange(needed=True, rails=list(rails), set_aside=[file["path"] for file in rivals]), found
