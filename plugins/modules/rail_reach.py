#!/usr/bin/python
DOCUMENTATION = r"""
module: rail_reach
short_description: Check that peers can be reached on any port and with full-size frames
description:
  - Run it on all nodes with O(lifetime), which has each listen and return its C(ports), and then with those O(ports).
  - Private to this collection's roles; its arguments may change.
options:
  routes:
    description: Each with interface, address, peer, peer_interface and peer_address.
    type: list
    elements: dict
    required: true
  lifetime:
    description: Seconds after which a node stops waiting for its peers.
    type: int
  ports:
    description: The port that is open on each address.
    type: dict
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.fabric import reach
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "routes": {"type": "list", "elements": "dict", "required": True},
    "lifetime": {"type": "int"},
    "ports": {"type": "dict"},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, required_one_of=[("lifetime", "ports")])
    routes, lifetime, ports = (module.params[name] for name in ("routes", "lifetime", "ports"))
    if lifetime:
        run_and_report(module, lambda node: reach.listen(node, routes, lifetime))
    else:
        run_and_report(module, lambda node: reach.check(node, routes, ports))


if __name__ == "__main__":
    main()
