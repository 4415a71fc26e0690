"""What the role gateway would refuse, found before any role changes a node."""

from typing import Any

from ...module_utils.findings import Finding, faults, finding
from ..plan import Plan
from ..values import BadValueError
from . import design, work
from .placement import Facts


def find(plan: Plan, facts: Facts, declared_keys: Any) -> list[Finding]:
    # The plan lacks a deployment that could not be read, which a setting of the gateway may name.
    is_unread = any(found["name"] == "bad_deployment" for found in plan["findings"]["serving"])
    if is_unread or not plan["role_settings"]["gateway_enabled"]:
        return []
    try:
        designed, found = design.make(plan, facts, declared_keys, {}, {})
        work.decide(plan, designed, [designed.node])
    except BadValueError as error:
        return [finding("bad_setting", "", error.measured, error.expected, cure=error.cure)]
    return faults(found)
