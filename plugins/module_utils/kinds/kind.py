"""What all findings of one name share, and the cures that several subjects give."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["fault", "warning", "waived"]


@dataclass(frozen=True)
class Kind:
    summary: str
    cure: str
    severity: Severity = "fault"
    waivable: bool = True


def blocker(summary: str, cure: str) -> Kind:
    """A fault that leaves nothing to carry on with, or that has a switch of its own."""
    return Kind(summary, cure, waivable=False)


def warning(summary: str, cure: str) -> Kind:
    return Kind(summary, cure, "warning")


UPDATE = "Update in NVIDIA's way (DGX Dashboard, or apt dist-upgrade and fwupdmgr upgrade), then reboot."
CONSENT = "add `-e sparkrig_take_over=true` to one run"
