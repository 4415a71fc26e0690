#!/usr/bin/python
DOCUMENTATION = r"""
module: ib_write_bw
short_description: Measure and judge RDMA bandwidth
description:
  - Runs perftest's C(ib_write_bw) between two nodes. The RDMA device and the GID index are found from the address.
  - A figure near 13 Gb/s is a known fault and has a finding of its own. Output with no result row is a failure.
  - The first rail's port is 18515 by default.
requirements:
  - perftest 24.01 or later, as in DGX OS 7
options:
  min_gbits:
    description: The least that one rail alone must carry, in Gb/s.
    type: float
    default: 90
  min_total_gbits:
    description: The least that all the rails together must carry, in Gb/s.
    type: float
    default: 175
extends_documentation_fragment:
  - sparkrig.cluster.bandwidth
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

EXAMPLES = r"""
- name: Measure from spark-a to spark-b
  run_once: true
  block:
    - name: Start the servers
      sparkrig.cluster.ib_write_bw:
        mode: server
        rails: [{address: 192.168.100.11}, {address: 192.168.101.11}]
      delegate_to: spark-b

    - name: Send
      sparkrig.cluster.ib_write_bw:
        mode: client
        peer: spark-b
        rails:
          - {address: 192.168.100.10, peer_address: 192.168.100.11}
          - {address: 192.168.101.10, peer_address: 192.168.101.11}
      delegate_to: spark-a
  always:
    - name: Stop the servers
      sparkrig.cluster.ib_write_bw:
        mode: stop
        rails: [{address: 192.168.100.11}, {address: 192.168.101.11}]
      delegate_to: spark-b

- name: Judge a saved run
  sparkrig.cluster.ib_write_bw:
    mode: parse
    output: "{{ lookup('ansible.builtin.file', 'saved.txt') }}"
"""

RETURN = r"""
measurements:
  description: Each figure, with tool, sender, receiver, rail, gbits and min_gbits.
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

from ..module_utils.fabric import bandwidth_module
from ..module_utils.fabric.perftest import IbWriteBw

ARGUMENTS = bandwidth_module.arguments(
    min_gbits={"type": "float", "default": IbWriteBw.min_gbits},
    min_total_gbits={"type": "float", "default": IbWriteBw.min_total_gbits},
)


def main() -> None:
    module = AnsibleModule(ARGUMENTS, required_if=bandwidth_module.REQUIRED_IF, supports_check_mode=True)
    bandwidth_module.run_module(module, IbWriteBw, first_port=18515)


if __name__ == "__main__":
    main()
