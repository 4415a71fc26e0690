"""How the ranks of a split reach each other, and the short gate that they must pass before each start."""

from collections import Counter
from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network

from ..module_utils.fabric.schedule import Limits, RailEnd, Step, schedule
from ..module_utils.node_facts import NodeFacts
from ..module_utils.serving.spec import Gate, GateStep
from . import cabling
from .plan import Link, Plan

# Healthy links have read as low as 92 Gb/s in short runs, and the known faults read 13 or less.
SHARE_OF_FULL_GATE = 0.5


def bootstrap(plan: Plan, node: str) -> Link:
    """Where ranks find each other. On a ring, no rail reaches every node."""
    own = plan["nodes"][node]
    if own["rails"] and plan["topology"] != "ring":
        return Link(interface=own["rails"][0]["interface"], address=own["rails"][0]["address"])
    return own["management"]


def subnets(plan: Plan, facts: Mapping[str, NodeFacts], nodes: Sequence[str]) -> list[str]:
    found = set()
    for node in nodes:
        link = bootstrap(plan, node)
        planned = [rail["cidr"] for rail in plan["nodes"][node]["rails"] if rail["address"] == link["address"]]
        held = (
            str(a) for a in cabling.static_addresses(facts[node], link["interface"]) if str(a.ip) == link["address"]
        )
        found.add(str(IPv4Network(next(iter([*planned, *held]), link["address"]), strict=False)))
    return sorted(found)


def _ends(plan: Plan, nodes: Sequence[str]) -> dict[str, list[RailEnd]]:
    """The rails that join these nodes, or else the management network."""
    joined = Counter(rail["number"] for node in nodes for rail in plan["nodes"][node]["rails"])
    return {
        node: [
            RailEnd(interface=rail["interface"], address=rail["address"], cable=rail["cable"], rail=rail["number"])
            for rail in plan["nodes"][node]["rails"]
            if joined[rail["number"]] > 1
        ]
        or [RailEnd(**plan["nodes"][node]["management"], cable=0, rail=0)]
        for node in nodes
    }


def admitted(plan: Plan, nodes: Sequence[str]) -> dict[str, list[list[str]]]:
    """For each of these nodes, the interfaces and addresses from which the others connect."""
    ends, meeting = _ends(plan, nodes), {node: bootstrap(plan, node) for node in nodes}

    def ways_to(node: str) -> list[list[str]]:
        peers, facing = [peer for peer in nodes if peer != node], {end["rail"]: end["interface"] for end in ends[node]}
        ways = {(facing[far["rail"]], far["address"]) for peer in peers for far in ends[peer] if far["rail"] in facing}
        ways |= {(meeting[node]["interface"], meeting[peer]["address"]) for peer in peers}
        return sorted(map(list, ways))

    return {node: ways_to(node) for node in nodes}


def _steps(tool: str, steps: Sequence[Step], **more: object) -> list[GateStep]:
    return [GateStep(node=step["node"], tool=tool, arguments=step["arguments"] | more) for step in steps]


def short_gate(plan: Plan, nodes: Sequence[str]) -> Gate:
    """One second on each cable, with both of its rails and both directions at once."""
    given = plan["role_settings"]
    limits = Limits(
        rdma=plan["rdma"],
        duration=1,
        grace=given["fabric_gate_grace"],
        port=given["fabric_gate_port"],
        gid_index=plan["gid_index"],
        rail_min_gbits=given["fabric_gate_rail_min_gbits"] * SHARE_OF_FULL_GATE,
        tcp_min_gbits=given["fabric_gate_tcp_min_gbits"] * SHARE_OF_FULL_GATE,
    )
    steps, seconds = schedule(_ends(plan, nodes), limits), given["serving_gate_seconds"]
    tool, sends = ("ib_write_bw", steps["ib_write_bw"]) if plan["rdma"] else ("iperf3", steps["iperf3"])
    phases: dict[int, list[GateStep]] = {}
    cables = Counter[str]()
    for client in sends["clients"]:
        for rail in client["arguments"]["rails"]:
            phases.setdefault(cables[client["node"]], []).extend(_steps(tool, [client], rails=[rail], retries=0))
        cables[client["node"]] += 1
    servers = _steps(tool, sends["servers"], lifetime=int(seconds) + 20)
    return Gate(
        before=[_steps("roce_gid", steps["roce_gid"], wait=seconds / 4), servers],
        sending=list(phases.values()),
        after=_steps(tool, sends["stops"]),
        seconds=seconds,
    )
