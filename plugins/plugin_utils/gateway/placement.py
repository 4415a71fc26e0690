"""Where the gateway runs, on which ports, and how it reaches each deployment."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from ...module_utils.findings import Finding, finding
from ...module_utils.gateway import RECORD, UNIT, UNITS
from ...module_utils.host.network import describe_holder
from ...module_utils.node_facts import NodeFacts
from .. import services, values
from ..engines.base import Deployment
from ..plan import Plan
from ..values import BadValueError
from .keyring import Keyring
from .limits import Limits

USUAL_PORT = 4000
EVERY_ADDRESS = ("0.0.0.0", "::")
Facts = Mapping[str, NodeFacts]


@dataclass(frozen=True)
class Path:
    """From the gateway's node to another."""

    source: str
    address: str
    interface: str


def remembered(facts: Facts) -> Mapping[str, Any]:
    """Under --limit some nodes are left behind, and revocations only grow."""
    held = (facts[node]["records"].get(RECORD, {}) for node in sorted(facts))
    return max(held, key=lambda one: (len(one.get("revoked", ())), len(one.get("keys", ())), bool(one)), default={})


def head(plan: Plan, facts: Facts) -> str:
    """Clients know its address, so a node that joins does not take over."""
    if (named := plan["role_settings"]["gateway_node"]) and named not in facts:
        raise BadValueError(f"gateway_node: {named!r}", f"among {', '.join(facts)}", values.suggestion(named, facts))
    node_of = {own["machine"]["id"]: node for node, own in plan["nodes"].items()}
    recorded, noted = (node_of.get(one.get("node", "")) for one in (remembered(facts), Keyring.of(plan).notes()))
    # A run under --limit that moved it may have left two.
    having = sorted((node for node in facts if UNITS["large"] in facts[node]["units"]), key=lambda one: one != recorded)
    return str(next(filter(None, (named, *having, recorded, noted, node_of[min(node_of)]))))


def reserved_bytes(plan: Plan, facts: Facts) -> dict[str, int]:
    """A setting that cannot be used is named by the role."""
    try:
        given = plan["role_settings"]
        return {head(plan, facts): Limits.of(given).memory_bytes} if given["gateway_enabled"] else {}
    except BadValueError:
        return {}


def _holders(plan: Plan, facts: Facts, port: int) -> Iterator[tuple[str, str]]:
    for node in sorted(facts):
        listeners = (one for one in facts[node]["network"]["listeners"] if one["port"] == port and one["unit"] != UNIT)
        yield from ((node, describe_holder(listener)) for listener in listeners)
    using = (one for one in plan["deployments"] if one["port"] == port and one["state"] != "absent")
    yield from ((node, f"deployment {one['name']}") for one in using for node in one["nodes"])


def ports(plan: Plan, facts: Facts, node: str) -> tuple[int, int, list[Finding]]:
    """Its own, and one that is free on all nodes for the relays. Both are kept once chosen."""

    def holder(port: int) -> str:
        return next((program for where, program in _holders(plan, facts, port) if where == node), "")

    declared, kept, found = plan["role_settings"]["gateway_port"], remembered(facts), []
    if declared and not 1 <= declared <= 65535:
        raise BadValueError(f"gateway_port: {declared}", "a port from 1 to 65535")
    chosen = declared or kept.get("port") or Keyring.of(plan).notes().get("port")
    port = chosen or next(port for port in count(USUAL_PORT) if not holder(port))
    if holder(port):
        cure = "Stop that program, or set gateway_port."
        found.append(finding("port_taken", node, f"{holder(port)} has port {port}", "it is free", cure=cure))
    elif not chosen and port != USUAL_PORT:
        found.append(finding("gateway_port_moved", node, f"{holder(USUAL_PORT)} has {USUAL_PORT}", f"port {port}"))
    inner = (*filter(None, [kept.get("inner_port")]), *range(USUAL_PORT + 1, 2**15))
    return port, next(one for one in inner if one != port and not any(_holders(plan, facts, one))), found


def path(plan: Plan, near: str, far: str) -> Path:
    """Over a rail if they share one, since its addresses are fixed and nobody else is on it."""
    for own in plan["nodes"][near]["rails"]:
        for other in plan["nodes"][far]["rails"]:
            if other["address"] in own["peer_addresses"]:
                return Path(own["address"], other["address"], other["interface"])
    ends = (plan["nodes"][near]["management"], plan["nodes"][far]["management"])
    return Path(ends[0]["address"], ends[1]["address"], ends[1]["interface"])


def host_name(plan: Plan, facts: NodeFacts, ansible_host: str) -> str:
    """By which clients reach the gateway."""
    given = plan["role_settings"]
    held = [one.partition("/")[0] for own in facts["network"]["interfaces"].values() for one in own["addresses"]]
    if (address := given["gateway_address"]) not in (*EVERY_ADDRESS, "127.0.0.1", *held):
        raise BadValueError(f"gateway_address: {address!r}", f"0.0.0.0, ::, 127.0.0.1 or one of {', '.join(held)}")
    return str(given["gateway_host_name"] or (ansible_host if address in EVERY_ADDRESS else address))


def behind_ufw(plan: Plan, facts: Facts, node: str, port: int, inner_port: int) -> list[Finding]:
    """Told once, when the gateway is new. On the rails, peers are let in already."""
    rules = {node: f"allow {port}/tcp"}
    for other in (other for other in facts if other != node and not plan["nodes"][other]["rails"]):
        rules[other] = f"allow from {path(plan, node, other).source} to any port {inner_port} proto tcp"
    return [
        finding("gateway_behind_ufw", where, "ufw is on", "its port is open", cure=f"Run `sudo ufw {rule}` there.")
        for where, rule in rules.items()
        if facts[where]["ufw"]["enabled"] and not remembered(facts)
    ]


def ports_in_use(facts: NodeFacts, started: Collection[str]) -> dict[str, int]:
    """Return the port of each deployment that runs on a node and that this run has not brought to the plan.

    The inventory may give it another, which it has not taken yet, or which was rolled back.
    """
    return {
        name: int(settings["shown"]["port"])
        for name, settings in facts["running_settings"].items()
        if name not in started and name in services.running(facts)
    }


def answering_nodes(deployment: Deployment, sized: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Only the head of a split answers. So it is for one whose layout is still open."""
    layout = deployment["layout"] or sized.get(deployment["name"], {}).get("layout")
    return deployment["nodes"] if layout == "replicas" else deployment["nodes"][:1]
