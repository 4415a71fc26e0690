"""What the roles would refuse, asked of all of them before the first one changes anything.

A fault in the inventory stops every run that applies it. A fault on a node stops only a run that reaches the role
concerned, since another tag may be its cure.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..module_utils.findings import Finding, distinct, waive
from ..module_utils.node_facts import NodeFacts
from . import docker, hotplug, monitoring, nccl, open_webui, preflight, services, values
from .engines import ENGINES
from .gateway import objections
from .models import request, secrets
from .plan import Plan
from .settings import bad_setting
from .values import BadValueError

INVENTORY_FAULTS = ("bad_setting", "bad_deployment", "deployments_undeclared")
GPU_CLOCK_MHZ = range(300, 3004)


@dataclass(frozen=True)
class Run:
    plan: Plan
    facts: Mapping[str, NodeFacts]
    # The roles that it will reach.
    roles: Collection[str]
    # For each node that it may change, the variables of all roles.
    settings: Mapping[str, Mapping[str, Any]]
    gateway_keys: Any

    @property
    def in_play(self) -> Sequence[str]:
        return list(self.settings)

    @property
    def shared(self) -> Mapping[str, Any]:
        """The variables as a task sees them that runs once, which is on the first node."""
        return self.settings[self.in_play[0]]


def _of_role(role: str, variables: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {name: variables[f"{role}_{name}"] for name in names}


def _preflight(run: Run) -> list[Finding]:
    limits = _of_role("preflight", run.shared, ("driver_branch", "min_free_gib", "max_clock_skew"))
    return preflight.problems(
        run.plan,
        run.facts,
        systems=values.words(run.shared["preflight_systems"]),
        architectures=values.words(run.shared["preflight_architectures"]),
        docker_log_rotation=run.shared["docker_log_rotation"],
        **limits,
    )


def _base_os(run: Run) -> list[Finding]:
    caps = sorted({own["base_os_gpu_clock_cap_mhz"] for own in run.settings.values()} - {0})
    expected = f"from {GPU_CLOCK_MHZ[0]} to {GPU_CLOCK_MHZ[-1]}, or 0 for no cap"
    return [
        bad_setting("base_os_gpu_clock_cap_mhz", BadValueError(str(cap), expected, "Owners use 2000 to 2200."))
        for cap in caps
        if cap not in GPU_CLOCK_MHZ
    ]


def _docker(run: Run) -> list[Finding]:
    found = []
    for node, own in run.settings.items():
        found += docker.changes(run.facts[node], node, run.plan, own["docker_log_rotation"])["findings"]
    return found


def _fabric(run: Run) -> list[Finding]:
    # The role switches hotplug before it judges the cabling, since hotplug may be why a port is missing.
    changes = (hotplug.change(run.facts[node], node, own["fabric_nic_hotplug"]) for node, own in run.settings.items())
    cabling = [] if any(change["move"] for change in changes) else run.plan["findings"]["cabling"]
    return cabling + run.plan["findings"]["rail_changes"]


def _nccl(run: Run) -> list[Finding]:
    # With the role fabric in the run, it is for that one to judge the cabling.
    found = [] if "fabric" in run.roles else list(run.plan["findings"]["cabling"])
    for node, own in run.settings.items():
        found += nccl.files(run.facts[node], node, run.plan, own["nccl_extra_variables"])["findings"]
    return found


def _models(run: Run) -> list[Finding]:
    names = ("extra", "images", "update", "verify", "store", "search_paths", "memory_share", "port", "hf_endpoint")
    given = _of_role("models", run.shared, names) | {"ollama_store": run.shared["ollama_store"]}
    found = request.make(run.plan, run.facts, run.in_play, True, **given)["findings"]
    return found + secrets.problems(run.shared["models_registry_logins"], run.shared["models_environment"])


def _serving(run: Run) -> list[Finding]:
    found = list(run.plan["findings"]["serving"])
    if any(one["name"] in INVENTORY_FAULTS for one in found):
        # A deployment that could not be read is not in the plan, and would seem to be leaving.
        return found
    for node in run.in_play:
        leaving = services.leftovers(run.plan, node, run.facts[node])
        found += services.removal_notes(leaving, node, run.facts, run.in_play)
    return found


def _engines(run: Run) -> list[Finding]:
    selected = (one for one in run.plan["deployments"] if one["name"] in run.plan["selected"])
    engines = sorted({one["engine"] for one in selected if one["engine"] in run.roles})
    if not engines:
        return []
    found = list(run.plan["findings"]["serving"])
    if "serving" in run.roles or any(one["name"] in INVENTORY_FAULTS for one in found):
        return found
    for node in run.in_play:
        own = run.facts[node]
        leaving = [left for engine in engines for left in services.leftovers(run.plan, node, own, engine)]
        found += services.removal_notes(leaving, node, run.facts, run.in_play)
        gone = {left["unit"] for left in leaving}
        staying = {name: unit for name, unit in own["units"].items() if name not in gone}
        found += services.blocked_ports(run.plan, node, {**own, "units": staying})
    return found


def _gateway(run: Run) -> list[Finding]:
    return objections.find(run.plan, run.facts, run.gateway_keys)


def _open_webui(run: Run) -> list[Finding]:
    found = []
    for node, own in run.settings.items():
        if own["open_webui_enabled"]:
            given = _of_role("open_webui", own, ("enabled", "image", "address", "port", "admin_email"))
            found += open_webui.decide(run.plan, run.facts, node, given, check_mode=True)["findings"]
    return found


def _monitoring(run: Run) -> list[Finding]:
    found = []
    for node, own in run.settings.items():
        if own["monitoring_enabled"]:
            given = _of_role("monitoring", own, ("enabled", "address", "port", "exporter_port", "retention_days"))
            found += monitoring.decide(run.plan, run.facts, node, **given)["findings"]
    return found


# Each check, with the roles that it speaks for.
CHECKS: dict[Callable[[Run], list[Finding]], Collection[str]] = {
    _preflight: ["preflight"],
    _base_os: ["base_os"],
    _docker: ["docker"],
    _fabric: ["fabric"],
    _nccl: ["nccl"],
    _models: ["models"],
    _serving: ["serving"],
    _engines: list(ENGINES),
    _gateway: ["gateway"],
    _open_webui: ["open_webui"],
    _monitoring: ["monitoring"],
}


def find(run: Run) -> list[Finding]:
    """Return the findings that are known before any change, with the waivers applied."""
    found = []
    for check, roles in CHECKS.items():
        is_reached = any(role in run.roles for role in roles)
        found += [one for one in check(run) if is_reached or one["name"] in INVENTORY_FAULTS]
    return distinct(waive(found, run.plan["waived"]))
