"""The specs of Ollama's deployments. They need no sizing, so its role runs without the role models."""

from collections.abc import Mapping
from typing import Any, TypedDict

from ...module_utils.node_facts import NodeFacts
from ...module_utils.serving import engine_unit, states
from ...module_utils.serving.ollama_survey import Held, Survey
from ...module_utils.serving.spec import InOllama, Spec
from .. import base_os, deployments
from ..engines import OLLAMA
from ..engines.base import Deployment
from ..engines.from_store import digest_of
from ..plan import Plan
from . import specs, standing
from .specs import Facts


class Given(TypedDict):
    """By the role ollama."""

    home: str
    store: str
    timeout: float
    reserve_gib: float
    # By node, then by deployment.
    held: dict[str, dict[str, Held]]


def started_on(plan: Plan, node: str) -> list[Deployment]:
    own = (one for one in plan["deployments"] if one["engine"] == "ollama" and one["name"] in plan["selected"])
    return [one for one in own if one["state"] == "started" and node in one["nodes"]]


def is_survey_stale(survey: Survey | None, facts: NodeFacts, models_decision: Mapping[str, Any] | None) -> bool:
    """Return whether a node must be surveyed again. In a run that changes nothing, the first survey is the only one."""
    if not survey or survey["has_work"]:
        return True
    # A role that changes a node reads its facts again.
    if facts["clock"]["started"] > survey["taken_at"]:
        return True
    if not models_decision:
        return False
    chosen = models_decision["choice"]["listings"]
    has_moved = any(key in chosen and chosen[key]["revision"] != seen for key, seen in survey["revisions"].items())
    return has_moved or bool(models_decision["outstanding"])


def of_replica(plan: Plan, deployment: Deployment, node: str, given: Given, declared: Mapping[Any, Any]) -> list[Spec]:
    """As a group of one."""
    checks = specs.checks_of(plan, deployment["probe"], [node])
    checks["load_seconds"], checks["reserve_gib"] = float(given["timeout"]), float(given["reserve_gib"])
    process = OLLAMA.process(deployment, given["home"], given["store"])
    spec: Spec = {
        **specs.alone(plan, deployment["name"], node, process, checks),
        "task": deployment["task"] or "",
        "port": deployment["port"],
        "ready_path": "/api/tags",
        "exposed": deployment["expose"],
        "ollama": InOllama(
            source=deployment["model"],
            revision=deployment["revision"],
            stored=given["held"][node][deployment["name"]]["stored"],
            store=given["store"],
            context=deployment["context"] or 0,
        ),
    }
    return specs.with_shared_id(plan, [spec], declared)


def runs_bare_as_declared(spec: Spec, deployment: Deployment, facts: Facts, given: Given, declared: Any) -> bool:
    """A release before 0.8 started it, with no supervisor. An update is no reason to restart it."""
    node, name, process = spec["node"], spec["name"], spec["process"]
    if not standing.is_unsupervised([spec], facts) or given["held"][node][name]["is_lost"]:
        return False
    launch = {"command": process["command"], "environment": process["environment"]}
    unit, record = facts[node]["units"][engine_unit.name_of(name)], facts[node]["records"][states.placement_name(name)]
    is_same = all(record.get(key) == deployment.get(key) for key in ("task", "probe"))
    return (
        is_same and unit["enabled"] and unit["spec"] == digest_of(launch, deployments.own_environment(declared, name))
    )


def needs_preparing(plan: Plan, facts: Facts, node: str, given: Given, declared: Mapping[Any, Any]) -> bool:
    """Deployments that run as specified show that their account and folders are in place."""
    groups = [of_replica(plan, one, node, given, declared) for one in started_on(plan, node)]
    is_installed = any(given["home"].endswith(f"/{release}") for release in facts[node]["system"]["releases"])
    is_in_step = all(standing.is_in_step(group, facts) for group in groups)
    return bool(groups) and not (is_installed and is_in_step and base_os.service_account_ready(facts[node]))
