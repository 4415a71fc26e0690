"""Gives each deployment its ports, the same on all its nodes, and keeps them."""

from collections.abc import Mapping, Sequence
from itertools import count

from ..module_utils import records
from ..module_utils.findings import Finding, finding
from ..module_utils.host.network import describe_holder
from ..module_utils.node_facts import NodeFacts
from ..module_utils.serving import engine_unit, states
from ..module_utils.serving.spec import LINK_PORTS
from .engines import ENGINES
from .engines.base import Deployment

# Below the ports that Linux gives to outgoing connections.
FIRST_LINK_PORT = 25000


def record_text(deployment: Deployment, layout: str, task: str | None, memory_bytes: int = 0) -> str:
    """What a node remembers, so that `status` and `stop` need no plan."""
    keys = ("engine", "model", "nodes", "machines", "port", "link_port", "probe")
    kept = {key: value for key, value in deployment.items() if key in keys}
    return records.text_of(kept | {"layout": layout, "task": task, "memory_bytes": memory_bytes})


def _is_ours(unit: str) -> bool:
    return unit.startswith(engine_unit.PREFIX)


def _holders(port: int, deployment: Deployment, facts: Mapping[str, NodeFacts]) -> dict[str, str]:
    """The owner's programs on a port, by node. Ours make way if the plan moves or removes them."""
    return {
        node: describe_holder(listener)
        for node in deployment["nodes"]
        for listener in facts[node]["network"]["listeners"]
        if listener["port"] == port and not _is_ours(listener["unit"])
    }


def _remembered(deployment: Deployment, facts: Mapping[str, NodeFacts], key: str = "port") -> int:
    found = (facts[node]["records"].get(states.placement_name(deployment["name"]), {}) for node in sorted(facts))
    return next((int(record.get(key, 0)) for record in found if record.get("engine") == deployment["engine"]), 0)


def _assign_link_ports(deployments: Sequence[Deployment], facts: Mapping[str, NodeFacts]) -> None:
    splits = [deployment for deployment in deployments if deployment["layout"] != "replicas"]
    taken = {deployment["port"] for deployment in deployments}
    owners = {s["port"] for own in facts.values() for s in own["network"]["listeners"] if not _is_ours(s["unit"])}
    for deployment in sorted(splits, key=lambda d: (not _remembered(d, facts, "link_port"), d["name"])):
        kept = _remembered(deployment, facts, "link_port")
        blocks = count(FIRST_LINK_PORT, LINK_PORTS)
        free = (first for first in blocks if (taken | owners).isdisjoint(range(first, first + LINK_PORTS)))
        deployment["link_port"] = first = kept if kept and kept not in taken else next(free)
        taken |= set(range(first, first + LINK_PORTS))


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
            spare = next(one for one in free if all(other["port"] != one for other in present))
            cure = f"Give {deployment['name']} another port, such as {spare}, or leave the key out."
            expected, cure = f"it is free for {deployment['name']}", "" if node in holders else cure
            found.append(finding("port_taken", node, f"{holder} has port {port}", expected, cure=cure))
        if deployment["expose"]:
            found.append(finding("deployment_exposed", "", f"{deployment['name']} on port {port}", "loopback only"))
        placed.append({**deployment, "port": port})
    _assign_link_ports(placed, facts)
    absent = [deployment for deployment in deployments if deployment["state"] == "absent"]
    return sorted([*placed, *absent], key=lambda deployment: deployment["name"]), found
