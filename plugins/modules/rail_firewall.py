#!/usr/bin/python
DOCUMENTATION = r"""
module: rail_firewall
short_description: Add and remove the ufw rules that let peers in on the rails
description:
  - Private to this collection's roles; its arguments may change.
options:
  add:
    description: Rules in ufw's own words.
    type: list
    elements: str
    required: true
  remove:
    description: Rules of an earlier run that are no longer needed.
    type: list
    elements: str
    required: true
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import ufw
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

RULES = {"type": "list", "elements": "str", "required": True}
ARGUMENTS = {**REPORTING_ARGUMENTS, "add": RULES, "remove": RULES}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    add, remove = module.params["add"], module.params["remove"]

    def work(node: str) -> dict[str, Any]:
        if not module.check_mode:
            ufw.change(node, add, remove)
        lines = [f"+ufw {rule}" for rule in add] + [f"-ufw {rule}" for rule in remove]
        return {"changed": bool(lines), "diff": {"prepared": "\n".join(lines)}}

    run_and_report(module, work)


if __name__ == "__main__":
    main()
