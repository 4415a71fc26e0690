"""Takes sparkrig off a node. It is safe to cut short and to repeat."""

from typing import TypedDict

from ..findings import Finding, FindingError, finding
from . import services, settings, software, storage
from .steps import Order, Step

_PARTS = (
    services.stop,
    services.clear_docker,
    settings.restore_files,
    settings.restore_network,
    settings.restore_options,
    software.revoke_access,
    software.remove_packages,
    storage.remove_weights,
    software.remove_account,
    software.name_remaining_access,
    storage.remove_folders,
    storage.tidy,
)


class Teardown(TypedDict):
    changed: bool
    done: list[str]
    kept: list[str]
    findings: list[Finding]


def perform(order: Order) -> Teardown:
    result, doing = Teardown(changed=False, done=[], kept=[], findings=[]), "read the node"
    try:
        for step in (step for part in _PARTS for step in part(order)):
            if not isinstance(step, Step):
                result["kept"].append(step.text)
                continue
            doing, result["changed"] = step.text, True
            if not order.check:
                step.do()
            result["done"].append(step.text)
            doing = "read the node"
    except FindingError as error:
        result["findings"].append({**error.finding, "node": order.node})
    except OSError as error:
        result["findings"].append(finding("teardown_failed", order.node, str(error), f"it can {doing}"))
    return result
