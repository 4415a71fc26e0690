#!/usr/bin/python
DOCUMENTATION = r"""
module: fabric_rails
short_description: Address the rails, under a timer that undoes an unconfirmed change
description:
  - V(applied) validates and activates the settings. V(confirmed), sent over a new login, stops the timer.
  - Private to this collection's roles; its arguments may change.
options:
  state:
    description: The step.
    type: str
    required: true
    choices: [applied, confirmed]
  rails:
    description: Each rail's interface, cidr and mtu.
    type: list
    elements: dict
    required: true
  set_aside:
    description: The owner's netplan files to move to the backups.
    type: list
    elements: path
    default: []
  undo_after:
    description: Seconds until an unconfirmed change is undone.
    type: int
    default: 180
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import files, ledger
from ..module_utils.fabric import netplan, rail_change
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "state": {"type": "str", "required": True, "choices": ["applied", "confirmed"]},
    "rails": {"type": "list", "elements": "dict", "required": True},
    "set_aside": {"type": "list", "elements": "path", "default": []},
    "undo_after": {"type": "int", "default": 180},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    rails, set_aside = module.params["rails"], [Path(path) for path in module.params["set_aside"]]

    def work(node: str) -> dict[str, Any]:
        if module.params["state"] == "confirmed":
            if not module.check_mode:
                rail_change.confirm(node, rails)
            return {"changed": False}
        ours = {"before": files.read_text(netplan.OUR_FILE), "after": netplan.render(rails)}
        notes = [f"{path} moves to {ledger.BACKUPS}" for path in set_aside]
        notes += [f"to bring up on {node}: {name}" for name in rail_change.unsettled(rails)]
        if module.check_mode:
            netplan.rehearse(node, rails, set_aside)
        else:
            rail_change.apply(node, rails, set_aside, module.params["undo_after"])
        diff = [{**ours, "after_header": f"{netplan.OUR_FILE} on {node}"}, {"prepared": "\n".join(notes)}]
        return {"changed": True, "diff": diff}

    run_and_report(module, work)


if __name__ == "__main__":
    main()
