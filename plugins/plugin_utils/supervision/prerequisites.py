"""What earlier roles must have done before a deployment can start."""

from collections.abc import Sequence

from ...module_utils.findings import Finding, finding
from ...module_utils.node_facts import NodeFacts
from .. import gate_records, trust
from ..engines.base import Deployment
from ..plan import NodePlan, Plan
from .specs import Facts


def _has_rails(planned: NodePlan, facts: NodeFacts) -> bool:
    held = facts["network"]["interfaces"]
    return all(r["interface"] in held and r["cidr"] in held[r["interface"]]["addresses"] for r in planned["rails"])


def unprepared(plan: Plan, facts: Facts, deployment: Deployment, group: Sequence[str]) -> list[Finding]:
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


def of_the_link(plan: Plan, facts: Facts, name: str) -> list[Finding]:
    failed = gate_records.against(gate_records.newest(facts).get("findings", []), plan["waived"])
    failed = [fault for fault in failed if fault != "link_busy"]
    measured = f"{name} is to start, and the last measurement found {', '.join(failed)}"
    return plan["findings"]["cabling"] + [finding("split_unverified", "", measured, "a pass")] * bool(failed)
