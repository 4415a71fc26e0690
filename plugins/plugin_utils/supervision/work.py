"""What an engine's role must do on each node to bring its deployments to the plan."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ...module_utils.findings import Finding, faults, finding
from ...module_utils.node_facts import NodeFacts
from ...module_utils.serving import engine_unit, states
from ...module_utils.serving.spec import Spec
from ...module_utils.supervisor.artifacts import Artifact
from .. import base_os, deployments, gate_records, node_program, placement, services, trust
from ..engines import SUPERVISED
from ..engines.base import Deployment, Sizing, total_bytes
from ..models.provisions import Provided
from ..plan import NodePlan, Plan
from ..values import BadValueError
from . import artifacts, specs
from .specs import Facts


class Service(services.Footprint):
    deployment: Deployment
    spec: Spec
    record: str


class Stop(TypedDict):
    unit: str
    # Whether it is to start again, at boot too.
    enabled: bool
    is_worker: bool


class NodeWork(TypedDict):
    services: list[Service]
    packages: list[str]
    needs_account: bool
    needs_program: bool
    stops: list[Stop]
    starts: list[str]
    # The deployments that this node leads, and that are not known to be ready.
    awaited: list[str]


class Work(TypedDict):
    nodes: dict[str, NodeWork]
    artifacts: list[artifacts.Order]
    findings: list[Finding]


def is_in_step(spec: Spec, facts: Facts) -> bool:
    """The running process names the spec it started with, so a restart lost to an interrupted run is made up."""
    unit = facts[spec["node"]]["units"].get(engine_unit.name_of(spec["name"]))
    return bool(unit and unit["active"] and unit["enabled"] and unit["spec"] == spec["id"])


def _is_ready(head: Spec, facts: Facts) -> bool:
    own = facts[head["node"]]
    state = own["records"].get(states.record_name(head["name"]), {})
    return (state.get("state"), state.get("spec"), state.get("boot_id")) == (
        "ready",
        head["id"],
        own["system"]["boot_id"],
    )


def _has_rails(planned: NodePlan, facts: NodeFacts) -> bool:
    held = facts["network"]["interfaces"]
    return all(r["interface"] in held and r["cidr"] in held[r["interface"]]["addresses"] for r in planned["rails"])


def _unprepared(plan: Plan, facts: Facts, deployment: Deployment, group: Sequence[str]) -> list[Finding]:
    found = []
    for node in group:
        own, is_split = facts[node], len(group) > 1
        lacking = {
            "Docker, from the role docker": deployment["image"] and not own["units"]["docker.service"]["active"],
            "logins between the nodes, from the role cluster_ssh": is_split and trust.RECORD not in own["records"],
            "its rails, from the role fabric": is_split and not _has_rails(plan["nodes"][node], own),
        }
        found += [
            finding("not_prepared", node, f"{deployment['name']} needs {what}", "it is there")
            for what, is_lacking in lacking.items()
            if is_lacking
        ]
    return found


def _link_findings(plan: Plan, facts: Facts, name: str) -> list[Finding]:
    failed = gate_records.against(gate_records.newest(facts).get("findings", []), plan["waived"])
    failed = [fault for fault in failed if fault != "link_busy"]
    measured = f"{name} is to start, and the last measurement found {', '.join(failed)}"
    return plan["findings"]["cabling"] + [finding("split_unverified", "", measured, "a pass")] * bool(failed)


class _Decider:
    def __init__(self, plan: Plan, facts: Facts, in_play: Sequence[str]) -> None:
        self._plan, self._facts, self._in_play = plan, facts, in_play
        self.needs: list[tuple[Artifact, str]] = []
        self.findings: list[Finding] = []
        self.nodes = {
            node: NodeWork(
                services=[], packages=[], needs_account=False, needs_program=False, stops=[], starts=[], awaited=[]
            )
            for node in facts
        }

    def _stop(self, name: str, node: str, *, enabled: bool) -> None:
        record = self._facts[node]["records"].get(placement.record_name(name), {})
        is_worker = record.get("layout") == "split" and record["nodes"][0] != node
        self.nodes[node]["stops"].append(Stop(unit=engine_unit.name_of(name), enabled=enabled, is_worker=is_worker))
        self.findings += services.halved(name, node, self._facts, self._in_play)

    def keep_stopped(self, deployment: Deployment) -> None:
        for node in deployment["nodes"]:
            unit = self._facts[node]["units"].get(engine_unit.name_of(deployment["name"]))
            if unit and (unit["active"] or unit["enabled"]):
                self._stop(deployment["name"], node, enabled=False)

    def stop_if_shrinking(self, deployment: Deployment, sizing: Sizing) -> None:
        name = deployment["name"]
        for node in deployment["nodes"]:
            had = self._facts[node]["records"].get(placement.record_name(name), {}).get("memory_bytes", 0)
            unit = self._facts[node]["units"].get(engine_unit.name_of(name))
            if unit and unit["active"] and had > total_bytes(sizing):
                self._stop(name, node, enabled=True)

    def _packages(self, deployment: Deployment, node: str, is_split: bool) -> list[str]:
        gate = ["perftest" if self._plan["rdma"] else "iperf3"] * is_split
        wanted = [*self.nodes[node]["packages"], "curl", "nftables", *gate, *SUPERVISED[deployment["engine"]].packages]
        return base_os.missing_packages(wanted, self._facts[node])

    def _start(self, deployment: Deployment, group: Sequence[Spec], is_forced: bool) -> None:
        name, nodes = deployment["name"], [spec["node"] for spec in group]
        self.findings += _unprepared(self._plan, self._facts, deployment, nodes)
        if len(group) > 1:
            self.findings += _link_findings(self._plan, self._facts, name)
            self.findings += services.left_out(name, nodes, self._in_play)
        units = {node: self._facts[node]["units"].get(engine_unit.name_of(name)) for node in nodes}
        is_whole = all(unit and unit["spec"] == group[0]["id"] for unit in units.values())
        for node, unit in units.items():
            if unit and (is_forced or not is_whole):
                self._stop(name, node, enabled=True)
            self.nodes[node]["starts"].append(engine_unit.name_of(name))

    def serve(self, deployment: Deployment, provided: Provided, declared: Mapping[Any, Any]) -> None:
        plan, facts, provision = self._plan, self._facts, provided["deployments"][deployment["name"]]
        is_forced, engine = plan["role_settings"]["serving_restart"], SUPERVISED[deployment["engine"]]
        sizing = provision["sizing"]
        record = placement.record_text(deployment, sizing["layout"], sizing["task"], total_bytes(sizing))
        for nodes in specs.groups_of(deployment, sizing["layout"]):
            if set(nodes).isdisjoint(self._in_play):
                continue
            ranks = specs.ranks_of(plan, facts, deployment, provision, nodes)
            group = specs.of_group(plan, ranks, nodes, declared)
            if is_starting := is_forced or not all(is_in_step(spec, facts) for spec in group):
                self._start(deployment, group, is_forced)
                self.needs += [(one, nodes[rank.number]) for rank in ranks for one in engine.artifacts(rank)]
            if is_starting or not _is_ready(group[0], facts):
                self.nodes[nodes[0]]["awaited"].append(deployment["name"])
            for spec in group:
                own, work = facts[spec["node"]], self.nodes[spec["node"]]
                footprint = services.footprint(deployment["name"])
                work["services"].append(Service(**footprint, deployment=deployment, spec=spec, record=record))
                work["packages"] = self._packages(deployment, spec["node"], len(group) > 1)
                work["needs_account"] = not deployment["image"] and not base_os.service_account_ready(own)
                work["needs_program"] = own["program"] != node_program.digest()


def decide(
    plan: Plan,
    facts: Facts,
    provided: Provided,
    engine: str,
    in_play: Sequence[str],
    declared: Mapping[Any, Any],
    check_mode: bool = False,
) -> Work:
    decider = _Decider(plan, facts, in_play)
    for deployment in (
        one for one in plan["deployments"] if one["engine"] == engine and one["name"] in plan["selected"]
    ):
        try:
            if deployment["state"] == "stopped":
                decider.keep_stopped(deployment)
            elif deployment["state"] == "started":
                decider.serve(deployment, provided, declared)
        except BadValueError as error:
            decider.findings.append(deployments.bad_deployment(deployment["name"], "", error))
    found = [one for number, one in enumerate(decider.findings) if one not in decider.findings[:number]]
    # Under --check, the earlier roles have only foretold their work.
    found = [one for one in found if not (check_mode and one["name"] == "not_prepared")]
    return Work(nodes=decider.nodes, artifacts=artifacts.orders(decider.needs), findings=found)


def concerns(plan: Plan, engine: str) -> bool:
    """A deployment that could not be read may be this engine's."""
    return bool(faults(plan["findings"]["serving"])) or any(one["engine"] == engine for one in plan["deployments"])


def making_room(plan: Plan, facts: Facts, sized: Mapping[str, Sizing], in_play: Sequence[str]) -> Work:
    """The plan counts on memory that an engine whose role comes later would free too late."""
    decider = _Decider(plan, facts, in_play)
    for deployment in (d for d in plan["deployments"] if d["engine"] in SUPERVISED and d["name"] in plan["selected"]):
        if deployment["state"] == "stopped":
            decider.keep_stopped(deployment)
        elif sizing := sized.get(deployment["name"]):
            decider.stop_if_shrinking(deployment, sizing)
    return Work(nodes=decider.nodes, artifacts=[], findings=decider.findings[:1])


def to_ask(work: NodeWork, awaited: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The services that this node leads, each with what its start found, as serving's ask.yml takes them."""
    found = {result["item"]: result.get("findings", []) for result in awaited}
    return [
        {"item": service, "task": service["spec"]["task"], "findings": found.get(service["name"], [])}
        for service in work["services"]
        if service["spec"]["ranks"][0]["node"] == service["spec"]["node"]
    ]
