"""A node's settings for NCCL, Gloo, UCX and MPI. docs/fabric.md gives the reason for each."""

import shlex
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv4Interface
from typing import Any, TypedDict

from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts
from . import links, values
from .plan import Plan
from .settings import bad_setting
from .values import BadValueError

INTERFACE_VARIABLES = (
    "NCCL_SOCKET_IFNAME",
    "GLOO_SOCKET_IFNAME",
    "TP_SOCKET_IFNAME",
    "UCX_NET_DEVICES",
    "OMPI_MCA_btl_tcp_if_include",
    "OMPI_MCA_oob_tcp_if_include",
)
# Only INFO names the transport, and an engine's log must prove it.
ENGINE_LOGGING = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,NET"}


class NcclFiles(TypedDict):
    engines: str
    shells: str
    nccl_conf: str
    findings: list[Finding]


def _routing_by_subnet(plan: Plan) -> dict[str, str]:
    """NCCL knows one prefix length, 24 by default. The longest that keeps each rail's ends together parts the most."""
    rails = [rail for own in plan["nodes"].values() for rail in own["rails"]]
    if all(rail["cidr"].endswith("/24") for rail in rails):
        return {"NCCL_IB_SUBNET_AWARE_ROUTING": "1"}
    apart = (int(IPv4Address(r["address"])) ^ int(IPv4Address(peer)) for r in rails for peer in r["peer_addresses"])
    return {"NCCL_IB_SUBNET_AWARE_ROUTING": "1", "NCCL_IB_SUBNET_PREFIX_LEN": str(32 - max(apart).bit_length())}


def variables(plan: Plan, node: str) -> dict[str, str]:
    if len(plan["nodes"]) < 2:
        return {}
    rails = plan["nodes"][node]["rails"]
    ring = plan["topology"] == "ring"
    chosen = dict.fromkeys(INTERFACE_VARIABLES, links.bootstrap(plan, node)["interface"])
    chosen |= {"NCCL_NET": "IB" if plan["rdma"] else "Socket", "NCCL_NET_PLUGIN": "none"}
    if plan["rdma"]:
        # Without the "=", NCCL matches by prefix.
        chosen["NCCL_IB_HCA"] = "=" + ",".join(rail["device"] for rail in rails)
        if ring or any(found["name"] == "rails_crossed" for found in plan["findings"]["cabling"]):
            chosen |= _routing_by_subnet(plan)
        if plan["gid_index"] is not None:
            chosen["NCCL_IB_GID_INDEX"] = str(plan["gid_index"])
    return chosen


def _extra(raw: Any) -> dict[str, str]:
    extra = values.environment(raw)
    if "NCCL_IB_GID_INDEX" in extra:
        cure = "Use sparkrig_gid_index, which the gate verifies; better, leave it unset."
        raise BadValueError("NCCL_IB_GID_INDEX", "no pin here", cure)
    for name, value in extra.items():
        if "\n" in value or "\r" in value:
            raise BadValueError(f"a line break in {name}", "one line")
    return extra


def for_a_split(plan: Plan, node: str) -> dict[str, str]:
    """Raises BadValueError."""
    return ENGINE_LOGGING | variables(plan, node) | _extra(plan["nodes"][node]["nccl_extra"] or {})


def _conflicts(node: str, owner: Mapping[str, str], ours: Mapping[str, str]) -> list[Finding]:
    harmless = {"NCCL_IB_DISABLE": "0", "NCCL_IB_GID_INDEX": "-1"} if ours.get("NCCL_NET") == "IB" else {}
    wanted = {**harmless, **ours}
    return [
        finding(
            "nccl_conf_conflict", node, f"{name}={value}", f"{name}={ours[name]}" if name in ours else "it is unset"
        )
        for name, value in owner.items()
        if value != wanted.get(name, value)
    ]


def _confusable_rails(node: str, plan: Plan, chosen: Mapping[str, str]) -> list[Finding]:
    prefix = chosen.get("NCCL_IB_SUBNET_PREFIX_LEN")
    rails = {rail["number"]: rail for own in plan["nodes"].values() for rail in own["rails"]} if prefix else {}
    seen_as = {number: IPv4Interface(f"{rail['address']}/{prefix}").network for number, rail in rails.items()}
    return [
        finding(
            "rail_prefixes_mixed",
            node,
            f"{rail['cidr']} counts as {seen}",
            "a subnet of its own",
            rail=rail["interface"],
        )
        for rail in plan["nodes"][node]["rails"]
        if (seen := seen_as.get(rail["number"])) and list(seen_as.values()).count(seen) > 1
    ]


def _needed_interfaces(plan: Plan, node: str) -> dict[str, list[str]]:
    """Return the discovered variables that fail even a one-GPU job unless one of their interfaces has a link.

    NCCL does not look further when the interface or the network that it was told to use is missing. It does
    when it finds none of the devices in NCCL_IB_HCA, and the other NCCL_IB_ variables only apply to a device.
    """
    discovered = variables(plan, node)
    needed = {name: [discovered[name]] for name in INTERFACE_VARIABLES if name in discovered}
    if discovered.get("NCCL_NET") == "IB":
        needed["NCCL_NET"] = [rail["interface"] for rail in plan["nodes"][node]["rails"]]
    return needed


def _profile(chosen: Mapping[str, str], needed: Mapping[str, list[str]]) -> str:
    """Return a script for login shells, which exports a variable only while the link that it needs is up."""
    lines = []
    for name, value in chosen.items():
        export = f"export {name}={shlex.quote(value)}"
        if name not in needed:
            lines.append(export)
        elif carriers := [f"/sys/class/net/{interface}/carrier" for interface in needed[name]]:
            lines.append(f"if grep -qsx 1 {shlex.join(carriers)}; then {export}; fi")
    return "".join(f"{line}\n" for line in lines)


def _nccl_conf(chosen: Mapping[str, str], needed: Mapping[str, list[str]]) -> str:
    """Return the block for /etc/nccl.conf, which every job on the node reads, with or without a cable."""
    return "".join(
        f"{name}={value}\n" for name, value in chosen.items() if name.startswith("NCCL_") and name not in needed
    )


def files(facts: NodeFacts, node: str, plan: Plan, extra: Any) -> NcclFiles:
    try:
        given = _extra(extra)
    except BadValueError as error:
        return NcclFiles(
            engines="", shells="", nccl_conf="", findings=[bad_setting("nccl_extra_variables", error, node)]
        )
    discovered = variables(plan, node)
    chosen = discovered | given
    # What another value of the user's needs is not known, so it is written as it is.
    needed = {name: one for name, one in _needed_interfaces(plan, node).items() if chosen[name] == discovered[name]}
    return NcclFiles(
        engines="".join(f"{name}={value}\n" for name, value in (ENGINE_LOGGING | chosen).items()),
        shells=_profile(chosen, needed),
        nccl_conf=_nccl_conf(chosen, needed),
        findings=_conflicts(node, facts["system"]["owner_nccl_settings"], chosen)
        + _confusable_rails(node, plan, discovered),
    )
