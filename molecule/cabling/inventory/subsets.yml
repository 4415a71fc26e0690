---
# Tests choose their nodes with sparkrig_group.
single:
  hosts: {spark-a: {}}
pair:
  hosts: {spark-a: {}, spark-b: {}}
sparks:
  vars:
    # Two cores cannot be counted on for more.
    fabric_gate_tcp_warn_gbits: 0.5
