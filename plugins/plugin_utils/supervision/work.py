"""What an engine's role must do on each node to bring its deployments to the plan."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from operator import itemgetter
from typing import Any, TypedDict, cast

from ...module_utils.findings import Finding, faults, finding, waive
from ...module_utils.host.units import Unit
from ...module_utils.node_facts import NodeFacts
from ...module_utils.serving import engine_unit, states
from ...module_utils.serving.spec import Spec
from ...module_utils.supervisor.artifacts import Artifact
from .. import base_os, deployments, gate_records, node_program, placement, services, trust
from ..engines import ENGINES, SUPERVISED
from ..engines.base import Deployment, Sizing, total_bytes
from ..models.provisions import Provided
from ..plan import NodePlan, Plan
from ..values import BadValueError
from . import artifacts, ollama_specs, specs, standing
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
    # Ollamas from before 0.8, whose files stay as they are.
    only_asked: list[Service]
    packages: list[str]
    needs_account: bool
    needs_program: bool
    stops: list[Stop]
    starts: list[str]
    # The deployments whose failed settings get another try.
    retries: list[str]
    # The deployments that this node leads, and that are not known to be ready.
    awaited: list[str]


class Work(TypedDict):
    nodes: dict[str, NodeWork]
    # Replicas that are serving change one at a time, each once those before it answer.
    later: list[dict[str, NodeWork]]
    artifacts: list[artifacts.Order]
    findings: list[Finding]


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


def _no_work() -> NodeWork:
    return NodeWork(
        services=[],
        only_asked=[],
        packages=[],
        needs_account=False,
        needs_program=False,
        stops=[],
        starts=[],
        retries=[],
        awaited=[],
    )


class _Decider:
    def __init__(self, plan: Plan, facts: Facts, in_play: Sequence[str]) -> None:
        self._plan, self._facts, self._in_play = plan, facts, in_play
        self.needs: list[tuple[Artifact, str]] = []
        self.findings: list[Finding] = []
        # The deployments, each with its node, that run and have lost their model.
        self._lost: set[tuple[str, str]] = set()
        self._rounds: defaultdict[int, dict[str, NodeWork]] = defaultdict(lambda: {node: _no_work() for node in facts})

    def work(self, found: list[Finding]) -> Work:
        first, later = self._rounds[0], [self._rounds[number] for number in sorted(self._rounds) if number]
        return Work(nodes=first, later=later, artifacts=artifacts.orders(self.needs), findings=found)

    def _placement(self, name: str, node: str) -> Mapping[str, Any]:
        return self._facts[node]["records"].get(states.placement_name(name), {})

    def _unit(self, name: str, node: str) -> Unit | None:
        return self._facts[node]["units"].get(engine_unit.name_of(name))

    def _stop(self, name: str, node: str, *, enabled: bool, turn: int = 0) -> None:
        is_worker = states.role_in(self._placement(name, node), node) == "worker"
        self._rounds[turn][node]["stops"].append(
            Stop(unit=engine_unit.name_of(name), enabled=enabled, is_worker=is_worker)
        )
        self.findings += services.halved(name, node, self._facts, self._in_play)

    def keep_stopped(self, deployment: Deployment) -> None:
        for node in deployment["nodes"]:
            unit = self._unit(deployment["name"], node)
            if unit and (unit["active"] or unit["enabled"]):
                self._stop(deployment["name"], node, enabled=False)

    def growth(self, name: str, node: str, sizing: Sizing) -> int:
        unit = self._unit(name, node)
        if not (unit and unit["active"]):
            return total_bytes(sizing)
        # Ollama's is not recorded. It checks for itself what is free.
        had = self._placement(name, node).get("memory_bytes", 0)
        return total_bytes(sizing) - had if had else 0

    def stop_if_shrinking(self, deployment: Deployment, sizing: Sizing, crowded: Collection[str]) -> None:
        name = deployment["name"]
        for nodes in specs.groups_of(deployment, sizing["layout"]):
            shrinking = [node for node in nodes if self.growth(name, node, sizing) < 0]
            for node in shrinking if any(node in crowded for node in shrinking) else ():
                self._stop(name, node, enabled=True)

    def _packages(self, deployment: Deployment, node: str, is_split: bool) -> list[str]:
        gate = ["perftest" if self._plan["rdma"] else "iperf3"] * is_split
        wanted = [
            *self._rounds[0][node]["packages"],
            "curl",
            "nftables",
            *gate,
            *ENGINES[deployment["engine"]].packages,
        ]
        return base_os.missing_packages(wanted, self._facts[node])

    def _is_forced(self, group: Sequence[Spec]) -> bool:
        given = self._plan["role_settings"]
        is_retried = given["serving_retry"] and standing.is_rejected(group, self._facts)
        is_lost = (group[0]["name"], group[0]["node"]) in self._lost
        return bool(given["serving_restart"] or is_retried or is_lost or standing.is_paused(group, self._facts))

    def _must_start(self, group: Sequence[Spec]) -> bool:
        return self._is_forced(group) or not standing.is_in_step(group, self._facts)

    def _start(self, deployment: Deployment, group: Sequence[Spec], turn: int) -> None:
        name, nodes = deployment["name"], [spec["node"] for spec in group]
        self.findings += _unprepared(self._plan, self._facts, deployment, nodes)
        if len(group) > 1:
            self.findings += _link_findings(self._plan, self._facts, name)
            self.findings += services.left_out(name, nodes, self._in_play)
        units = {node: self._unit(name, node) for node in nodes}
        is_whole = all(unit and unit["spec"] == group[0]["id"] for unit in units.values())
        for node, unit in units.items():
            if unit and (self._is_forced(group) or not is_whole):
                self._stop(name, node, enabled=True, turn=turn)
            self._rounds[turn][node]["starts"].append(engine_unit.name_of(name))
        if self._plan["role_settings"]["serving_retry"] and standing.is_rejected(group, self._facts):
            self._rounds[turn][nodes[0]]["retries"].append(name)

    def _turns(self, groups: Sequence[Sequence[Spec]]) -> list[int]:
        """Those that do not serve as declared go first, together: there is nothing to lose."""
        is_up = [standing.is_serving(one, self._facts) or standing.is_unsupervised(one, self._facts) for one in groups]
        waits = [is_serving and self._must_start(group) for group, is_serving in zip(groups, is_up, strict=True)]
        goes_first = any(
            not (is_waiting or standing.is_ready(group, self._facts))
            for group, is_waiting in zip(groups, waits, strict=True)
        )
        turns = count(int(goes_first))
        return [next(turns) if is_waiting else 0 for is_waiting in waits]

    def _bring_about(self, deployment: Deployment, groups: Sequence[Sequence[Spec]], record: str) -> list[int]:
        """Returns the numbers of the groups that start, in their order."""
        facts, name, starting = self._facts, deployment["name"], []
        for number, turn in sorted(enumerate(self._turns(groups)), key=itemgetter(1)):
            if is_starting := self._must_start(group := groups[number]):
                self._start(deployment, group, turn)
                starting.append(number)
            else:
                self.findings += states.outdated(group[0]["node"], name, standing.head_state(group, facts))
            if is_starting or not standing.is_ready(group, facts):
                self._rounds[turn][group[0]["node"]]["awaited"].append(name)
            for spec in group:
                service = Service(**services.footprint(name), deployment=deployment, spec=spec, record=record)
                self._rounds[turn][spec["node"]]["services"].append(service)
                own, first = facts[spec["node"]], self._rounds[0][spec["node"]]
                first["packages"] = self._packages(deployment, spec["node"], len(group) > 1)
                first["needs_account"] = not deployment["image"] and not base_os.service_account_ready(own)
                first["needs_program"] = own["program"] != node_program.digest()
        return starting

    def serve(self, deployment: Deployment, provided: Provided, declared: Mapping[Any, Any]) -> None:
        plan, provision = self._plan, provided["deployments"][deployment["name"]]
        sizing, engine = provision["sizing"], SUPERVISED[deployment["engine"]]
        record = placement.record_text(deployment, sizing["layout"], sizing["task"], total_bytes(sizing))
        places = [nodes for nodes in specs.groups_of(deployment, sizing["layout"]) if set(nodes) & set(self._in_play)]
        all_ranks = [specs.ranks_of(plan, self._facts, deployment, provision, nodes) for nodes in places]
        groups = [specs.of_group(plan, ranks, nodes, declared) for ranks, nodes in zip(all_ranks, places, strict=True)]
        # In their order, so that an artifact is built where the deployment has been stopped.
        for number in self._bring_about(deployment, groups, record):
            ranks = zip(all_ranks[number], places[number], strict=True)
            self.needs += [(one, node) for rank, node in ranks for one in engine.artifacts(rank)]

    def serve_with_ollama(self, deployment: Deployment, given: ollama_specs.Given, declared: Mapping[Any, Any]) -> None:
        plan, name, groups = self._plan, deployment["name"], []
        record = placement.record_text(deployment, "replicas", deployment["task"])
        held = {node: given["held"][node][name] for node in deployment["nodes"] if node in self._in_play}
        self._lost |= {(name, node) for node, own in held.items() if own["is_lost"]}
        for node in held:
            (spec,) = group = ollama_specs.of_replica(plan, deployment, node, given, declared)
            is_bare = ollama_specs.runs_bare_as_declared(spec, deployment, self._facts, given, declared)
            if is_bare and not self._is_forced(group):
                service = Service(**services.footprint(name), deployment=deployment, spec=spec, record=record)
                self._rounds[0][node]["only_asked"].append(service)
                self.findings.append(states.unwatched(node, name))
            else:
                groups.append(group)
        starting = [groups[number][0]["node"] for number in self._bring_about(deployment, groups, record)]
        # A start finds these out anew.
        staying = [found for node, own in held.items() if node not in starting for found in own["findings"]]
        self.findings += waive(staying, plan["waived"])


def decide(
    plan: Plan,
    facts: Facts,
    given: Provided | ollama_specs.Given,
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
            elif deployment["state"] == "started" and engine == "ollama":
                decider.serve_with_ollama(deployment, cast(ollama_specs.Given, given), declared)
            elif deployment["state"] == "started":
                decider.serve(deployment, cast(Provided, given), declared)
        except BadValueError as error:
            decider.findings.append(deployments.bad_deployment(deployment["name"], "", error))
    found = [one for number, one in enumerate(decider.findings) if one not in decider.findings[:number]]
    # Under --check, the earlier roles have only foretold their work.
    found = [one for one in found if not (check_mode and one["name"] == "not_prepared")]
    return decider.work(found)


def concerns(plan: Plan, engine: str) -> bool:
    """A deployment that could not be read may be this engine's."""
    return bool(faults(plan["findings"]["serving"])) or any(one["engine"] == engine for one in plan["deployments"])


def making_room(plan: Plan, facts: Facts, sized: Mapping[str, Sizing], in_play: Sequence[str]) -> Work:
    """The plan counts on memory that an engine whose role comes later would free too late."""
    decider = _Decider(plan, facts, in_play)
    # Elsewhere a deployment goes on serving until its own role changes it.
    crowded = {
        node
        for one in plan["deployments"]
        for node in one["nodes"]
        if one["name"] in sized and decider.growth(one["name"], node, sized[one["name"]]) > 0
    }
    for deployment in (d for d in plan["deployments"] if d["engine"] in SUPERVISED and d["name"] in plan["selected"]):
        if deployment["state"] == "stopped":
            decider.keep_stopped(deployment)
        elif sizing := sized.get(deployment["name"]):
            decider.stop_if_shrinking(deployment, sizing, crowded)
    return decider.work(decider.findings[:1])


def to_ask(work: NodeWork, awaited: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The services that this node leads, each with what its start found, as serving's ask.yml takes them."""
    found = {result["item"]: result.get("findings", []) for result in awaited}
    return [
        {"item": service, "task": service["spec"]["task"], "findings": found.get(service["name"], [])}
        for service in work["services"] + work["only_asked"]
        if service["spec"]["ranks"][0]["node"] == service["spec"]["node"]
    ]
