"""The plan as a person reads it: what runs where, in how much memory, and by which command."""

import shlex
from collections.abc import Sequence
from typing import Any, TypedDict

from ...module_utils.host.system import GIB
from ...module_utils.serving import engine_unit
from ...module_utils.serving.spec import Spec
from .. import services
from ..engines import FROM_STORE
from ..engines.base import Deployment, Sizing, total_bytes
from ..gateway import placement
from ..models import memory
from ..models.provisions import Provided
from ..plan import Plan
from . import differences, ollama_specs, specs, standing
from .specs import Facts

OLLAMA_TRUNCATES = (
    "  Ollama shortens input beyond its context and does not tell the client; `sparkrig status` counts it"
)


class PlannedRank(TypedDict):
    node: str
    # start, restart, keep, stop, unknown if its model could not be looked up, or empty for one that stays stopped.
    action: str
    # For a restart, the settings that differ from what runs. No variable's value is among them.
    reasons: list[str]
    # These settings have failed, and the last that worked are kept.
    is_rolled_back: bool
    # In order. The last may be another program's, which runs the engine's.
    commands: list[str]
    # Without the deployment's own env, which may hold secrets.
    environment: dict[str, str]


class Planned(TypedDict):
    name: str
    engine: str
    model: str
    state: str
    preset: str
    image: str
    port: int
    sizing: Sizing | None
    ranks: list[PlannedRank]


def _action(deployment: Deployment, node: str, facts: Facts, spec_id: str) -> str:
    unit = facts[node]["units"].get(engine_unit.name_of(deployment["name"]))
    if deployment["state"] != "started":
        return "stop" if unit and unit["active"] else ""
    return "start" if not (unit and unit["active"]) else "keep" if unit["spec"] == spec_id else "restart"


def _reasons(action: str, spec: Spec, facts: Facts, declared: Any) -> list[str]:
    if action != "restart":
        return []
    return differences.of_rank(spec, facts[spec["node"]], declared)


def _without_commands(node: str, action: str) -> PlannedRank:
    return PlannedRank(node=node, action=action, reasons=[], is_rolled_back=False, commands=[], environment={})


def _from_store(plan: Plan, facts: Facts, one: Deployment, provided: Provided, declared: Any) -> list[PlannedRank]:
    if one["name"] not in provided["deployments"]:
        return [_without_commands(node, "unknown") for node in one["nodes"]]
    provision, planned = provided["deployments"][one["name"]].copy(), []
    # An image whose registry did not answer has only its own name.
    provision["image"] = provision["image"] or one["image"]
    for group in specs.groups_of(one, provision["sizing"]["layout"]):
        ranks = specs.ranks_of(plan, facts, one, provision, group)
        wanted = specs.of_group(plan, ranks, group, declared)
        for rank, spec in zip(ranks, wanted, strict=True):
            process, own = spec["process"], FROM_STORE[one["engine"]].command(rank)
            commands = [line for line in process["prelude"].splitlines() if line.startswith("ray ")]
            commands += [shlex.join(own)] * (own != process["command"] and not rank.number)
            last = shlex.join(process["command"])
            if share := process["share_of_free"]:
                last += f" {share['flag']}=<{share['size'] / GIB:.1f} GiB of what is free>"
            action = "keep" if standing.is_in_step(wanted, facts) else _action(one, spec["node"], facts, spec["id"])
            planned.append(
                PlannedRank(
                    node=spec["node"],
                    action=action,
                    reasons=_reasons(action, spec, facts, declared),
                    is_rolled_back=standing.is_rejected(wanted, facts),
                    commands=[*commands, last],
                    environment=process["environment"],
                )
            )
    return planned


def _of_ollama(
    plan: Plan, facts: Facts, one: Deployment, given: ollama_specs.Given, declared: Any
) -> list[PlannedRank]:
    planned = []
    for node in one["nodes"]:
        (spec,) = group = ollama_specs.of_replica(plan, one, node, given, declared)
        stays = standing.is_in_step(group, facts) or ollama_specs.runs_bare_as_declared(
            spec, one, facts, given, declared
        )
        action, process = "keep" if stays else _action(one, node, facts, spec["id"]), spec["process"]
        commands = [shlex.join(process["command"])]
        planned.append(
            PlannedRank(
                node=node,
                action=action,
                reasons=_reasons(action, spec, facts, declared),
                is_rolled_back=standing.is_rejected(group, facts),
                commands=commands,
                environment=process["environment"],
            )
        )
    return planned


def make(plan: Plan, facts: Facts, provided: Provided, ollama: ollama_specs.Given, declared: Any) -> list[Planned]:
    planned = []
    for one in (one for one in plan["deployments"] if one["name"] in plan["selected"]):
        if one["state"] != "started":
            ranks = [_without_commands(node, _action(one, node, facts, "")) for node in one["nodes"]]
        elif one["engine"] in FROM_STORE:
            ranks = _from_store(plan, facts, one, provided, declared)
        else:
            ranks = _of_ollama(plan, facts, one, ollama, declared)
        planned.append(
            Planned(
                name=one["name"],
                engine=one["engine"],
                model=one["model"],
                state=one["state"],
                preset=one["preset"],
                image=one["image"],
                port=one["port"],
                sizing=provided["sized"].get(one["name"]),
                ranks=ranks,
            )
        )
    return planned


def _describe_sizing(sizing: Sizing) -> list[str]:
    layout = sizing["layout"]
    if layout == "split":
        layout += f" (tensor {sizing['tensor_parallel']} x pipeline {sizing['pipeline_parallel']})"
    weights, cache, overhead = (sizing["weights_bytes"] / GIB, sizing["kv_bytes"] / GIB, sizing["overhead_bytes"] / GIB)
    parts = f"weights {weights:.1f}, cache {cache:.1f}, overhead {overhead:.1f}"
    return [
        f"  {layout}, for {sizing['task']}, context {sizing['context']}",
        f"  {total_bytes(sizing) / GIB:.1f} GiB a node: {parts}",
    ]


def describe(planned: Sequence[Planned], plan: Plan, facts: Facts, provided: Provided) -> str:
    lines = []
    for one in planned:
        lines.append(f"{one['name']}: {one['model']} on {one['engine']}, {one['state']}")
        details = {"port": one["port"], "preset": one["preset"], "image": one["image"]}
        lines.append("  " + ", ".join(f"{key} {value}" for key, value in details.items() if value))
        lines += _describe_sizing(one["sizing"]) if one["sizing"] else []
        if one["engine"] == "ollama" and one["state"] == "started":
            lines.append(OLLAMA_TRUNCATES)
        for rank in one["ranks"]:
            caveat = ", but with its last working settings: these were rolled back" * rank["is_rolled_back"]
            lines.append(f"  {rank['node']}: {rank['action'] or 'stays stopped'}{caveat}")
            lines += [f"    because {reason}" for reason in rank["reasons"]]
            lines += [f"    {command}" for command in rank["commands"]]
        lines.append("")
    buffers = placement.reserved_bytes(plan, facts)
    for node in sorted(facts):
        here = [provided["sized"].get(one["name"]) for one in plan["deployments"] if node in one["nodes"]]
        taken, total = sum(total_bytes(sizing) for sizing in here if sizing), memory.of_node(facts[node])
        lines.append(f"{node}: {taken / GIB:.1f} of {total / GIB:.1f} GiB ({taken / total:.0%})")
        lines += [f"  and up to {buffers[node] / GIB:.1f} GiB for the gateway"] if node in buffers else []
        lines += [f"  removes {left['name']}" for left in services.leftovers(plan, node, facts[node])]
    return "\n".join(lines)
