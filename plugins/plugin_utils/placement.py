"""Gives each deployment a port, the same on all its nodes, and keeps it."""

from collections.abc import Mapping, Sequence
from itertools import count

from ..module_utils.findings import Finding, finding
from ..module_utils.host.network import describe_holder
from ..module_utils.node_facts import NodeFacts
from ..module_utils.serving import engine_unit
from .engines import ENGINES
from .engines.base import Deployment


def record_name(deployment: str) -> str:
    return f"deployment-{deployment}"


def _holders(port: int, deployment: Deployment, facts: Mapping[str, NodeFacts]) -> dict[str, str]:
    """The owner's programs on a port, by node. Ours make way if the plan moves or removes them."""
    return {
        node: describe_holder(listener)
        for node in deployment["nodes"]
        for listener in facts[node]["network"]["listeners"]
        if listener["port"] == port and not listener["unit"].startswith(engine_unit.PREFIX)
    }


def _remembered(deployment: Deployment, facts: Mapping[str, NodeFacts]) -> int:
    found = (facts[node]["records"].get(record_name(deployment["name"]), {}) for node in sorted(facts))
    return next((int(record["port"]) for record in found if record.get("engine") == deployment["engine"]), 0)


def assign_ports(
    deployments: Sequence[Deployment], facts: Mapping[str, NodeFacts]
) -> tuple[list[Deployment], list[Finding]]:
    placed: list[Deployment] = []
    found = []

    def neighbours(port: int, deployment: Deployment) -> dict[str, str]:
        sharing = (other for other in placed if other["port"] == port)
        return {n: f"deployment {o['name']}" for o in sharing for n in o["nodes"] if n in deployment["nodes"]}

    present = [deployment for deployment in deployments if deployment["state"] != "absent"]
    # Declared ports first, then remembered ones, so that a newcomer never displaces anyone.
    for deployment in sorted(present, key=lambda d: (not d["port"], not _remembered(d, facts), d["name"])):
        usual = ENGINES[deployment["engine"]].usual_port
        free = (
            port for port in count(usual) if not (_holders(port, deployment, facts) or neighbours(port, deployment))
        )
        port = deployment["port"] or _remembered(deployment, facts) or next(free)
        holders = _holders(port, deployment, facts) if deployment["state"] == "started" else {}
        for node, holder in (holders | neighbours(port, deployment)).items():
            found.append(
                finding("port_taken", node, f"{holder} has port {port}", f"it is free for {deployment['name']}")
            )
        if deployment["expose"]:
            found.append(finding("deployment_exposed", "", f"{deployment['name']} on port {port}", "loopback only"))
        placed.append({**deployment, "port": port})
    absent = [deployment for deployment in deployments if deployment["state"] == "absent"]
    return sorted([*placed, *absent], key=lambda deployment: deployment["name"]), found
