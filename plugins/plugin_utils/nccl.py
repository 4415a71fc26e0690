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


def _profile(chosen: Mapping[str, str], interface: str) -> str:
    """With the cable out the NIC is gone, and a job on this node alone would fail on its name."""
    exports = {name: f"export {name}={shlex.quote(value)}\n" for name, value in chosen.items()}
    naming = [exports.pop(name) for name in INTERFACE_VARIABLES if name in exports and interface]
    guard = f"if [ -e {shlex.quote(f'/sys/class/net/{interface}')} ]; then\n    {'    '.join(naming)}fi\n"
    return (guard if naming else "") + "".join(exports.values())


def files(facts: NodeFacts, node: str, plan: Plan, extra: Any) -> NcclFiles:
    try:
        chosen = variables(plan, node) | _extra(extra)
    except BadValueError as error:
        return NcclFiles(
            engines="", shells="", nccl_conf="", findings=[bad_setting("nccl_extra_variables", error, node)]
        )
    return NcclFiles(
        engines="".join(f"{name}={value}\n" for name, value in (ENGINE_LOGGING | chosen).items()),
        shells=_profile(chosen, variables(plan, node).get("NCCL_SOCKET_IFNAME", "")),
        nccl_conf="".join(f"{name}={value}\n" for name, value in chosen.items() if name.startswith("NCCL_")),
        findings=_conflicts(node, facts["system"]["owner_nccl_settings"], chosen)
        + _confusable_rails(node, plan, variables(plan, node)),
    )
