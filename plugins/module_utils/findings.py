"""A finding is what every check yields: what was measured where, what was expected, and the cure."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypedDict

from .finding_kinds import KINDS
from .kinds.kind import Severity


class Finding(TypedDict):
    name: str
    severity: Severity
    node: str
    rail: str
    summary: str
    measured: str
    expected: str
    cure: str


class FindingError(Exception):
    """Ends a piece of work that cannot go on."""

    def __init__(self, found: Finding) -> None:
        super().__init__(describe(found))
        self.finding = found


def finding(name: str, node: str, measured: str, expected: str, *, rail: str = "", cure: str = "") -> Finding:
    kind = KINDS[name]
    return Finding(
        name=name,
        severity=kind.severity,
        node=node,
        rail=rail,
        summary=kind.summary,
        measured=measured,
        expected=expected,
        cure=cure or kind.cure,
    )


def waive(findings: Iterable[Finding], waived: Collection[str]) -> list[Finding]:
    return [
        {**found, "severity": "waived"} if found["name"] in waived and KINDS[found["name"]].waivable else found
        for found in findings
    ]


def faults(findings: Iterable[Finding]) -> list[Finding]:
    return [found for found in findings if found["severity"] == "fault"]


def has_fault(findings: Iterable[Finding], waived: Collection[str]) -> bool:
    return bool(faults(waive(findings, waived)))


def findings_of(results: Iterable[Mapping[str, Any]]) -> list[Finding]:
    return [found for result in results for found in result.get("findings", [])]


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    return list({frozenset(found.items()): found for found in findings}.values())


def headline(found: Finding) -> str:
    place = " ".join(filter(None, (found["node"], found["rail"])))
    return f"{found['severity'].upper()} {found['name']}{f' on {place}' if place else ''}: {found['summary']}."


def describe(found: Finding) -> str:
    return "\n".join(
        (
            headline(found),
            f"  found:    {found['measured']}",
            f"  expected: {found['expected']}",
            f"  cure:     {found['cure']}",
        )
    )


def as_warning(found: Finding) -> str:
    """Ansible puts the word in front itself."""
    return describe(found).removeprefix("WARNING ")


def describe_all(findings: Iterable[Finding]) -> str:
    return "\n".join(map(describe, findings))
