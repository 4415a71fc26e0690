"""What the action plugins share."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.findings import Finding, as_warning, describe_all, faults

# Set by sparkrig.Cluster. Plain ansible-playbook would print the data beside the text that already says it.
STRUCTURED = "__sparkrig_structured"
# Starts the lines with which a long task shows how far it is.
PROGRESS = "... "


def conclude(task_vars: Mapping[str, Any], findings: Sequence[Finding], text: str = "", **data: Any) -> dict[str, Any]:
    """A task result that shows `text`, warns of warnings and waivers, and fails on faults."""
    result: dict[str, Any] = {"changed": False}
    if cautions := [as_warning(found) for found in findings if found["severity"] != "fault"]:
        result["warnings"] = cautions
    if faults(findings):
        result |= {"failed": True, "msg": "\n" + "\n".join(filter(None, (text, describe_all(faults(findings)))))}
    elif text:
        result |= {"msg": text, "_ansible_verbose_always": True}
    if task_vars.get(STRUCTURED):
        result["sparkrig"] = {"findings": list(findings), **data}
    return result
