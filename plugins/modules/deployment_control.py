#!/usr/bin/python
DOCUMENTATION = r"""
module: deployment_control
short_description: Read, hold, stop, release or forget the deployments of a node
description:
  - It needs no plan, so it works while the inventory is being edited or another node is down.
  - Returns all that are installed in C(installed), and with O(state=read) how they are in C(deployments),
    and findings on the gateway and the other units in C(troubles).
  - Private to this collection's roles; its arguments may change.
options:
  names:
    description: The deployments. Empty means all.
    type: list
    elements: str
    default: []
  state:
    description: What to do. A deployment is held on all its nodes before it is stopped, and heads stop first.
    type: str
    required: true
    choices: [listed, read, held, heads_stopped, workers_stopped, released, retried, forgotten]
  timeout:
    description: Seconds to wait for an answer.
    type: int
    default: 300
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import own_units
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report
from ..module_utils.serving import control, engine_unit, holdings, last_good, status

STATES = ["listed", "read", "held", "heads_stopped", "workers_stopped", "released", "retried", "forgotten"]
ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "names": {"type": "list", "elements": "str", "default": []},
    "state": {"type": "str", "required": True, "choices": STATES},
    "timeout": {"type": "int", "default": 300},
}


def _stop(node: str, names: list[str], *, workers: bool, check: bool) -> dict[str, Any]:
    due = [name for name in names if (holdings.role(name) == "worker") == workers]
    return {"changed": any(map(control.is_running, due)), "findings": [] if check else control.stop_all(node, due)}


def _change(node: str, state: str, names: list[str]) -> dict[str, Any]:
    if state == "held":
        return {"changed": True in [control.hold(node, name) for name in names]}
    change = {"released": control.release, "retried": last_good.withdraw_rejection, "forgotten": control.forget}[state]
    return {"changed": True in [change(name) for name in names]}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    state, installed = module.params["state"], sorted(engine_unit.installed_deployments())
    names = [name for name in installed if name in (module.params["names"] or installed)]

    def work(node: str) -> dict[str, Any]:
        if state == "read":
            statuses = [status.read(node, name, module.params["timeout"]) for name in names]
            return {"deployments": statuses, "troubles": own_units.troubles(node)}
        if state.endswith("_stopped"):
            return _stop(node, names, workers=state == "workers_stopped", check=module.check_mode)
        return {} if state == "listed" or module.check_mode else _change(node, state, names)

    run_and_report(module, lambda node: {"installed": installed, **work(node)})


if __name__ == "__main__":
    main()
