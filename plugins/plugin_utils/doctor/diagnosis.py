"""Puts the doctor's findings together, and says what was looked at."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from ...module_utils import records
from ...module_utils.command import describe_exit
from ...module_utils.doctor import machine
from ...module_utils.fabric.bandwidth import Measurement
from ...module_utils.findings import Finding, distinct, finding, waive
from ...module_utils.serving.status import Status
from .. import day_to_day, deployments, gate_records
from ..pastes.host import KIB_IN_GIB
from . import engines, hosts, rails
from .patients import Absence, Case, Node

Results = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Finding]
    overview: str
    link: str
    measurements: list[Measurement]
    deployments: list[Status]


def _failure(result: Mapping[str, Any]) -> str:
    said = " ".join(" ".join(str(result.get(key) or "") for key in ("msg", "module_stderr")).split())
    return said[-400:] or "no reply" if result.get("unreachable") or result.get("failed") else ""


def admit(name: str, results: Results, address: str, rail_interfaces: Sequence[str]) -> Node | Absence:
    """From the results of spark_facts, examination and deployment_control."""
    facts, seen, served = results
    if failure := _failure(facts) or _failure(seen):
        return Absence(failure, address)
    own = (facts["ansible_facts"]["spark"], seen["examination"], served.get("deployments", ()))
    return Node(name, *own, rail_interfaces, _failure(served), served.get("troubles", ()))


def _is_on_a_rail(address: str, fabric: rails.Fabric) -> bool:
    try:
        return any(end.address and ip_address(address) in end.address.network for end in fabric.ends)
    except ValueError:
        return False


def _absences(case: Case, fabric: rails.Fabric) -> Iterator[Finding]:
    for name, absence in case.absent.items():
        cure = f"{absence.address} is a rail's address, which only the nodes reach. Use its address on your LAN."
        cure *= _is_on_a_rail(absence.address, fabric)
        yield finding("node_unexamined", name, absence.why, "it can be read", cure=cure)


def _own_deployments(case: Case, statuses: Sequence[Status]) -> Iterator[Finding]:
    yield from deployments.parse(case.declared, [*case.facts, *case.absent])[1]
    yield from (found for node in case.nodes for found in records.too_new(node.name, node.facts["records"]))
    yield from (found for status in statuses for found in status["findings"])
    yield from (found for node in case.nodes for found in node.troubles)
    for node in (node for node in case.nodes if node.deployments_unread):
        expected, cure = "its deployments can be read", "See `sparkrig status`."
        yield finding("node_unexamined", node.name, node.deployments_unread, expected, cure=cure)
    yield from day_to_day.disagreements(case.declared, statuses)


def _describe(node: Node, fabric: rails.Fabric) -> Iterator[str]:
    system, seen = node.facts["system"], node.seen["machine"]
    yield f"{node.name}: {system['name']} on {system['architecture']}, kernel {system['kernel']}"
    available, total = (system["memory_kib"].get(key, 0) / KIB_IN_GIB for key in ("MemAvailable", "MemTotal"))
    yield "; ".join((f"  memory: {available:.1f} of {total:.1f} GiB available", *seen["gpu_users"]))
    for gpu in node.facts["gpu"]["gpus"]:
        load = "".join("; {percent}% use at {megahertz} MHz".format(**one) for one in seen["gpu_loads"][-1:])
        caveat = "; clocks are judged only under load" * (len(seen["gpu_loads"]) < machine.SAMPLES)
        yield f"  GPU:    {gpu['name']}, driver {gpu['driver']}{load}{caveat}"
    for end in fabric.of(node.name):
        speed = f"{end.port['link_gbits']:g} Gb/s"
        yield f"  rail:   {end.interface}, {end.address or 'no address'}, MTU {end.mtu}, {speed}"
    for one in node.deployments:
        yield f"  engine: {one['name']} ({one['engine']}): " + "; ".join(filter(None, (one["state"], one["detail"])))
    for engine in node.seen["engines"]:
        state = engine["reply"]["detail"] or "a worker"
        yield f"  engine: {engine['name']} ({engine['kind']}, not sparkrig's): {state}"
    for ended in node.seen["ended"]:
        state = (
            "its container is up, and it is not" if ended["exit_code"] is None else describe_exit(ended["exit_code"])
        )
        yield f"  ended:  {ended['name']}: {state}"
    if seen["last_words"] is None:
        yield "  The journal does not show how the last boot ended."


def make(case: Case, link_results: Results, *, measure: bool) -> Diagnosis:
    fabric = rails.read(case)
    _, note, left_out = rails.tests(case, fabric, measure=measure)
    tried = gate_records.gather(link_results)
    statuses = [status for node in case.nodes for status in node.deployments]
    found = [*_absences(case, fabric), *hosts.judge(case), *fabric.findings, *left_out, *tried["findings"]]
    found += [*engines.judge(case, fabric), *_own_deployments(case, statuses)]
    lines = [line for node in case.nodes for line in _describe(node, fabric)]
    return Diagnosis(
        findings=waive(distinct(found), case.settings.waived_findings),
        overview="\n".join((*lines, *(f"{name}: not examined" for name in case.absent))),
        link="Not measured." if note == "Measured." and not tried["measurements"] else note,
        measurements=tried["measurements"],
        deployments=statuses,
    )
