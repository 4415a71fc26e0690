"""What an engine's role must do on each node to bring its deployments to the plan."""

from collections.abc import Mapping, Sequence
from itertools import count
from operator import itemgetter
from typing import Any, cast

from ...module_utils.findings import Finding, distinct, faults, waive
from ...module_utils.serving import engine_unit, states
from ...module_utils.serving.spec import Spec
from .. import base_os, deployments, node_program, placement, services
from ..engines import ENGINES, FROM_STORE
from ..engines.base import Deployment, total_bytes
from ..models.provisions import Provided
from ..plan import Plan
from ..values import BadValueError
from . import ollama_specs, prerequisites, specs, standing
from .agenda import Agenda, Service, Work
from .specs import Facts


class _Decider(Agenda):
    def __init__(self, plan: Plan, facts: Facts, in_play: Sequence[str]) -> None:
        super().__init__(facts, in_play)
        self._plan = plan
        # The deployments, each with its node, that run and have lost their model.
        self._lost: set[tuple[str, str]] = set()
        self.rolled_back: list[Finding] = []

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
        is_stuck = standing.is_paused(group, self._facts) or standing.has_lost_state(group, self._facts)
        return bool(given["serving_restart"] or is_retried or is_lost or is_stuck)

    def _must_start(self, group: Sequence[Spec]) -> bool:
        return self._is_forced(group) or not standing.is_in_step(group, self._facts)

    def _start(self, deployment: Deployment, group: Sequence[Spec], turn: int) -> None:
        name, nodes = deployment["name"], [spec["node"] for spec in group]
        self.findings += prerequisites.unprepared(self._plan, self._facts, deployment, nodes)
        if len(group) > 1:
            self.findings += prerequisites.of_the_link(self._plan, self._facts, name)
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
        is_up = [standing.may_be_serving(one, self._facts) for one in groups]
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
                self.rolled_back += standing.rollback_of(group, facts)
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
        sizing, engine = provision["sizing"], FROM_STORE[deployment["engine"]]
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
    found = distinct(decider.findings)
    # Under --check, the earlier roles have only foretold their work.
    found = [one for one in found if not (check_mode and one["name"] == "not_prepared")]
    # A real run hears of it from the head, with the cause.
    return decider.work(found + decider.rolled_back * check_mode)


def limited_splits(
    plan: Plan,
    facts: Facts,
    provided: Provided,
    in_play: Sequence[str],
    declared: Mapping[Any, Any],
    tags: Sequence[str],
    skipped_tags: Sequence[str],
) -> list[Finding]:
    """Return what the engines' roles of this run would say of its --limit, before the first of them has run."""
    engines = [name for name in FROM_STORE if (name in tags or "all" in tags) and name not in skipped_tags]
    found = (one for engine in engines for one in decide(plan, facts, provided, engine, in_play, declared)["findings"])
    return [one for one in found if one["name"] == "split_limited"]


def concerns(plan: Plan, engine: str) -> bool:
    """A deployment that could not be read may be this engine's."""
    return bool(faults(plan["findings"]["serving"])) or any(one["engine"] == engine for one in plan["deployments"])
