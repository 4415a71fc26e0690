"""How a module ends when its work yields findings."""

import socket
from collections.abc import Callable, Mapping
from typing import Any

from .findings import FindingError, as_warning, describe_all, faults

REPORTING_ARGUMENTS: dict[str, dict[str, Any]] = {
    "node": {"type": "str"},
    "fail_on_fault": {"type": "bool", "default": True},
}


def run_and_report(module: Any, work: Callable[[str], Mapping[str, Any]]) -> None:
    """Call `work` with the node's name, and end the module with its result."""
    try:
        result = {"findings": [], **work(module.params["node"] or socket.gethostname())}
    except FindingError as error:
        result = {"findings": [error.finding]}
    if module.params["fail_on_fault"]:
        for found in result["findings"]:
            if found["severity"] == "warning":
                module.warn(as_warning(found))
        if faults(result["findings"]):
            module.fail_json(msg="\n" + describe_all(faults(result["findings"])), **result)
    module.exit_json(**result)
