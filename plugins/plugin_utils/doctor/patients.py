"""What the doctor has before it: the nodes that could be read, and the settings to judge them by."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.doctor.examination import Examination
from ...module_utils.findings import Finding
from ...module_utils.node_facts import NodeFacts
from ...module_utils.serving.status import Status
from ..settings import Settings


@dataclass(frozen=True)
class Node:
    name: str
    facts: NodeFacts
    seen: Examination
    # sparkrig's own.
    deployments: Sequence[Status] = ()
    rail_interfaces: Sequence[str] = ()
    # Why not, if they could not be.
    deployments_unread: str = ""
    # Of the gateway and sparkrig's other units.
    troubles: Sequence[Finding] = ()


@dataclass(frozen=True)
class Absence:
    why: str
    address: str = ""


@dataclass(frozen=True)
class Case:
    nodes: Sequence[Node]
    settings: Settings
    # Of the roles preflight and fabric_gate.
    variables: Mapping[str, Any]
    absent: Mapping[str, Absence] = field(default_factory=dict)
    declared: Any = None

    @property
    def facts(self) -> dict[str, NodeFacts]:
        return {node.name: node.facts for node in self.nodes}

    @property
    def uses_rdma(self) -> bool:
        return self.settings.transport == "roce" and len(self.nodes) + len(self.absent) > 1


def as_warnings(findings: Iterable[Finding]) -> list[Finding]:
    """For what is past, or harms nothing yet."""
    return [{**found, "severity": "warning"} for found in findings]
