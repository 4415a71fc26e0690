#!/usr/bin/python
DOCUMENTATION = r"""
module: rail_reach
short_description: Check that peers can be reached on any port and with full-size frames
description:
  - Private to this collection's roles; its arguments may change.
options:
  routes:
    description: Each with interface, address, peer, peer_interface and peer_address.
    type: list
    elements: dict
    required: true
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.fabric import reach
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {**REPORTING_ARGUMENTS, "routes": {"type": "list", "elements": "dict", "required": True}}


def main() -> None:
    module = AnsibleModule(ARGUMENTS)
    run_and_report(module, lambda node: reach.check(node, module.params["routes"]))


if __name__ == "__main__":
    main()
