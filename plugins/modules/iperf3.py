#!/usr/bin/python
DOCUMENTATION = r"""
module: iperf3
short_description: Measure and judge TCP bandwidth
description:
  - Runs C(iperf3) between two nodes and judges what the receiver got. Retransmits are normal and are ignored.
  - It says nothing about RDMA; M(sparkrig.cluster.ib_write_bw) does.
  - The first rail's port is 5201 by default. O(mode=parse) reads both the text and the JSON output.
requirements:
  - iperf3; from 3.16 it runs the streams on several cores
options:
  min_gbits:
    description: The least that one rail alone must carry, in Gb/s.
    type: float
    default: 25
  min_total_gbits:
    description: The least that all the rails together must carry, in Gb/s. Without it, that run is left out.
    type: float
  streams:
    description: Parallel TCP streams. One alone cannot fill a rail.
    type: int
    default: 8
  advisory:
    description: Make a low figure a warning. A test that cannot run is still a fault.
    type: bool
    default: false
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
      sparkrig.cluster.iperf3:
        mode: server
        rails: [{address: 192.168.100.11}, {address: 192.168.101.11}]
      delegate_to: spark-b

    - name: Send
      sparkrig.cluster.iperf3:
        mode: client
        peer: spark-b
        rails:
          - {address: 192.168.100.10, peer_address: 192.168.100.11}
          - {address: 192.168.101.10, peer_address: 192.168.101.11}
      delegate_to: spark-a
  always:
    - name: Stop the servers
      sparkrig.cluster.iperf3:
        mode: stop
        rails: [{address: 192.168.100.11}, {address: 192.168.101.11}]
      delegate_to: spark-b

- name: Judge a saved run
  sparkrig.cluster.iperf3:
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
from ..module_utils.fabric.iperf import Iperf3

ARGUMENTS = bandwidth_module.arguments(
    min_gbits={"type": "float", "default": Iperf3.min_gbits},
    min_total_gbits={"type": "float"},
    streams={"type": "int", "default": Iperf3.streams},
    advisory={"type": "bool", "default": Iperf3.advisory},
)


def main() -> None:
    module = AnsibleModule(ARGUMENTS, required_if=bandwidth_module.REQUIRED_IF, supports_check_mode=True)
    bandwidth_module.run_module(module, Iperf3, first_port=5201, own_settings=("streams", "advisory"))


if __name__ == "__main__":
    main()
