#!/usr/bin/python
DOCUMENTATION = r"""
module: roce_gid
short_description: Find and verify the RoCE v2 GID of each rail
description:
  - Looks in each rail's GID table for the RoCE v2 entry of its IPv4 address, and fails if there is none.
  - The index is usually 3 but moves after link events, so it is reported and not required, unless it is pinned.
options:
  rails:
    description: The rails to check. Defaults to every active RDMA port.
    type: list
    elements: dict
    default: []
    suboptions:
      interface:
        description: The network interface, such as C(enp1s0f1np1).
        type: str
        required: true
      address:
        description: The IPv4 address that the entry must carry. Defaults to any outside 169.254.0.0/16.
        type: str
  pinned_index:
    description: The value of C(NCCL_IB_GID_INDEX), if you set one. Every rail must then have its entry there.
    type: int
  wait:
    description: Seconds to wait for an entry to appear.
    type: float
    default: 5
  output:
    description: Saved output of C(show_gids), to judge instead of this node's tables.
    type: str
attributes:
  check_mode:
    description: Only reads.
    support: full
  diff_mode:
    description: Changes nothing on the node.
    support: none
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

EXAMPLES = r"""
- name: Check every cabled rail
  sparkrig.cluster.roce_gid:

- name: Check that one rail suits NCCL_IB_GID_INDEX=3
  sparkrig.cluster.roce_gid:
    rails:
      - interface: enp1s0f1np1
        address: 192.168.100.10
    pinned_index: 3
"""

RETURN = r"""
gids:
  description: The entry of each rail that has one, with device, index, gid, address, version and interface.
  returned: always
  type: list
  elements: dict
findings:
  description: What is wrong, each with name, severity, node, rail, summary, measured, expected and cure.
  returned: always
  type: list
  elements: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.fabric import gid_check
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

RAIL = {"interface": {"type": "str", "required": True}, "address": {"type": "str"}}
ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "rails": {"type": "list", "elements": "dict", "options": RAIL, "default": []},
    "pinned_index": {"type": "int"},
    "wait": {"type": "float", "default": 5},
    "output": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    params = module.params

    def work(node: str) -> gid_check.GidReport:
        if params["output"] is not None:
            return gid_check.check_saved(node, params["output"], params["rails"], params["pinned_index"])
        return gid_check.check(node, params["rails"], params["pinned_index"], params["wait"])

    run_and_report(module, work)


if __name__ == "__main__":
    main()
