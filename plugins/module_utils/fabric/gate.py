"""The gate as a whole: which node runs which step. It needs no Ansible.

A step is plain data, whose arguments are those of the module of the same name. The fabric_gate role hands steps to
the modules; `run` hands them to any function that can reach the nodes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from ..findings import faults
from . import gid_check
from .bandwidth import CONNECT_SECONDS, GRACE_SECONDS, Report, Test
from .iperf import Iperf3
from .perftest import IbWriteBw

TESTS: dict[str, type[Test]] = {"ib_write_bw": IbWriteBw, "iperf3": Iperf3}


class RailEnd(TypedDict):
    interface: str
    address: str
    cable: int


class Step(TypedDict):
    node: str
    label: str
    arguments: dict[str, Any]


class Round(TypedDict):
    servers: list[Step]
    clients: list[Step]
    stops: list[Step]


class Schedule(TypedDict):
    roce_gid: list[Step]
    ib_write_bw: Round
    iperf3: Round


@dataclass(frozen=True, kw_only=True)
class Limits:
    rdma: bool = True
    duration: int = 3
    port: int = 18515
    gid_index: int | None = None
    rail_min_gbits: float = 90
    total_min_gbits: float = 175
    tcp_warn_gbits: float = 70
    tcp_min_gbits: float = 5


Rails = Mapping[str, Sequence[RailEnd]]
Reach = Callable[[str, str, dict[str, Any]], Mapping[str, Any]]


def _directions(nodes: Sequence[str]) -> list[tuple[str, str]]:
    """Each node sends to both its neighbours, so the time grows with the number of nodes and no faster."""
    onward = list(zip(nodes, [*nodes[1:], nodes[0]], strict=True))
    return list(dict.fromkeys(pair for one, other in onward for pair in ((one, other), (other, one))))


def _round(rails: Rails, limits: Limits, thresholds: dict[str, Any]) -> Round:
    def ends(node: str) -> list[dict[str, Any]]:
        return [
            {"interface": end["interface"], "address": end["address"], "port": limits.port + number}
            for number, end in enumerate(rails[node])
        ]

    def step(node: str, label: str, mode: str, **arguments: Any) -> Step:
        return Step(node=node, label=label, arguments={"node": node, "mode": mode, **arguments})

    clients = []
    for sender, receiver in _directions(sorted(rails)):
        for cable in sorted({end["cable"] for end in rails[sender]}):
            over_cable = [
                {**end, "peer_address": far["address"]}
                for end, near, far in zip(ends(sender), rails[sender], rails[receiver], strict=True)
                if near["cable"] == cable
            ]
            settings = {"peer": receiver, "duration": limits.duration, **thresholds}
            clients.append(step(sender, f"{sender} to {receiver}", "client", rails=over_cable, **settings))
    runs = sum(len(client["arguments"]["rails"]) + 1 for client in clients)
    lifetime = 60 + runs * 2 * (limits.duration + CONNECT_SECONDS + GRACE_SECONDS)
    serving = {"duration": limits.duration, "lifetime": lifetime}
    return Round(
        servers=[step(node, node, "server", rails=ends(node), **serving) for node in sorted(rails)],
        clients=clients,
        stops=[step(node, node, "stop", rails=ends(node)) for node in sorted(rails)],
    )


def schedule(rails: Rails, limits: Limits) -> Schedule:
    """`rails` holds each node's ends in the same order."""
    if not limits.rdma:
        tcp = _round(rails, limits, {"min_gbits": limits.tcp_min_gbits, "advisory": False})
        return Schedule(roce_gid=[], ib_write_bw=Round(servers=[], clients=[], stops=[]), iperf3=tcp)
    gid_steps = []
    for node in sorted(rails):
        ends = [{"interface": end["interface"], "address": end["address"]} for end in rails[node]]
        arguments = {"node": node, "rails": ends, "pinned_index": limits.gid_index}
        gid_steps.append(Step(node=node, label=node, arguments=arguments))
    rdma = {"min_gbits": limits.rail_min_gbits, "min_total_gbits": limits.total_min_gbits}
    return Schedule(
        roce_gid=gid_steps,
        ib_write_bw=_round(rails, limits, rdma),
        iperf3=_round(rails, limits, {"min_gbits": limits.tcp_warn_gbits, "advisory": True}),
    )


def perform(tool: str, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    """Do one step on this node."""
    if tool == "roce_gid":
        return gid_check.check(**arguments)
    settings = dict(arguments)
    action = {key: settings.pop(key) for key in ("mode", "rails", "lifetime") if key in settings}
    return TESTS[tool](**settings).perform(**action)


def combine(results: Iterable[Mapping[str, Any]]) -> Report:
    report = Report(measurements=[], findings=[])
    for result in results:
        report["measurements"] += result.get("measurements", [])
        report["findings"] += result.get("findings", [])
    return report


def run(steps: Schedule, reach: Reach) -> Report:
    """Run the whole gate. `reach(node, tool, arguments)` returns what `perform` gives on that node."""

    def do(tool: str, some: Sequence[Step]) -> list[Mapping[str, Any]]:
        return [reach(step["node"], tool, step["arguments"]) for step in some]

    results = do("roce_gid", steps["roce_gid"])
    if faults(combine(results)["findings"]):
        return combine(results)
    for tool, one_round in (("ib_write_bw", steps["ib_write_bw"]), ("iperf3", steps["iperf3"])):
        try:
            started = do(tool, one_round["servers"])
            results += started
            if not combine(started)["findings"]:
                results += do(tool, one_round["clients"])
        finally:
            do(tool, one_round["stops"])
    return combine(results)
