"""What must change on a node for its rails to be as planned, and whom that would disturb."""

import re
from collections.abc import Mapping, Sequence
from ipaddress import IPv4Interface
from typing import Any, TypedDict

from ..module_utils.fabric import netplan, rail_change
from ..module_utils.fabric.netplan import ETHERNET_MTU, OwnerFile, RailSettings
from ..module_utils.findings import Finding, finding
from ..module_utils.host.network import describe_holder
from ..module_utils.node_facts import NodeFacts
from ..module_utils.serving import engine_unit
from .fabric_plan import Rail


class RailChange(TypedDict):
    needed: bool
    rails: list[RailSettings]
    set_aside: list[str]


def _in_force(facts: NodeFacts, rail: RailSettings) -> bool:
    live = facts["network"]["interfaces"][rail["interface"]]
    return (live["addresses"], live["mtu"]) == ([rail["cidr"]], rail["mtu"])


def _were_applied(facts: NodeFacts, rails: Sequence[RailSettings]) -> bool:
    applied = facts["records"].get(rail_change.RECORD, {}).get("addresses")
    return bool(applied == {rail["interface"]: rail["cidr"] for rail in rails})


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


def users_of(facts: NodeFacts, name: str, live: Sequence[IPv4Interface]) -> set[str]:
    addresses = {str(address.ip) for address in live}
    users = {user for address in addresses for user in facts["network"]["users"].get(address, ())}
    users.update(describe_holder(held) for held in facts["network"]["listeners"] if held["address"] in addresses)
    # These only pass things on, and connect again by themselves.
    users = {user for user in users if not re.search(r"\(sparkrig-(gateway|prometheus|node-exporter)", user)}
    return users.union(*(port["users"] for port in facts["rdma"] if port["interface"] == name))


def _deployments(facts: NodeFacts) -> set[str]:
    running = (name for name, unit in facts["units"].items() if unit["active"] and name.startswith(engine_unit.PREFIX))
    return {f"the deployment {engine_unit.deployment_of(name)}" for name in running}


def _harms(facts: NodeFacts, rail: Rail, mtu: int, restoring: bool) -> list[str]:
    name = rail["interface"]
    interface = facts["network"]["interfaces"][name]
    live = [IPv4Interface(cidr) for cidr in interface["addresses"]]
    # A 169.254 address that nobody asked for is NetworkManager's own fallback.
    asked_for = any(file["link_local"] for file in facts["netplan"]["owner_files"] if name in file["interfaces"])
    lost = [a for a in live if str(a) != rail["cidr"] and (asked_for or not a.is_link_local)]
    harms = []
    if lost:
        fate = "removed" if rail["cidr"] in interface["addresses"] else f"replaced by {rail['cidr']}"
        reason = f", since {rail['objection']}" if rail["objection"] else ""
        harms.append(f"{', '.join(map(str, lost))} would be {fate}{reason}")
    direct = {str(address.network) for address in live} | {"169.254.0.0/16"}
    routes = [r["destination"] for r in facts["network"]["routes"] if r["interface"] == name]
    if routed := [destination for destination in routes if destination not in direct]:
        harms.append(f"the route to {', '.join(routed)} would be lost")
    # Giving a rail back an address that it has lost takes nothing from a deployment.
    dead = restoring and rail["cidr"] not in interface["addresses"]
    if users := users_of(facts, name, live) | (set() if dead else _deployments(facts)):
        harms.append(f"the link would drop for a moment under {', '.join(sorted(users))}")
    if harms and interface["mtu"] != mtu:
        harms.append(f"the MTU would go from {interface['mtu']} to {mtu}")
    if harms and facts["docker"]["containers"]:
        harms.append(f"these containers are running: {', '.join(sorted(facts['docker']['containers']))}")
    return harms


def _disturbances(node: str, facts: NodeFacts, rail: Rail, harms: Sequence[str], take_over: bool) -> list[Finding]:
    name, ssh_address = rail["interface"], facts["network"]["ssh_address"]
    replaced = (cidr for cidr in facts["network"]["interfaces"][name]["addresses"] if cidr != rail["cidr"])
    if ssh_address in (cidr.partition("/")[0] for cidr in replaced):
        return [finding("rail_carries_ssh", node, f"{ssh_address} would become {rail['cidr']}", "it stays", rail=name)]
    if harms and not take_over:
        return [finding("rail_change_disturbs", node, "; ".join(harms), "the owner's consent", rail=name)]
    return []


def decide(
    node: str, facts: NodeFacts, planned: Sequence[Rail], mtu: int, take_over: bool
) -> tuple[RailChange, list[Finding]]:
    rails = [RailSettings(interface=rail["interface"], cidr=rail["cidr"], mtu=mtu) for rail in planned]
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
    was_deleted = not (state["ours"] or owner_files) and _were_applied(facts, rails)
    for rail, settings in zip(planned, rails, strict=True):
        if not ((state["ours"] or was_deleted) and _in_force(facts, settings) and not rivals):
            harms = _harms(facts, rail, mtu, restoring=stored or was_deleted)
            found += _disturbances(node, facts, rail, harms, take_over)
    return RailChange(needed=True, rails=list(rails), set_aside=[file["path"] for file in rivals]), found


def unconfirmed(
    nodes: Sequence[str], applied: Sequence[Mapping[str, Any]], logins: Sequence[Mapping[str, Any]], undo_after: int
) -> list[Finding]:
    """From each node's registered results of the change and of the login after it."""
    expected = f"the change and a new login, or every changed node undoes it after {undo_after} s"
    found = []
    for node, change, login in zip(nodes, applied, logins, strict=True):
        found += change.get("findings", [])
        broken = [result for result in (change, login) if result.get("unreachable") or result.get("failed")]
        found += [finding("rail_change_unconfirmed", node, str(r.get("msg")).strip(), expected) for r in broken[:1]]
    return found
