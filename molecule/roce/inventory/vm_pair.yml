---
# Named to be read after vm.yml. A pair has a core for each node, so a slow rail can be told from a healthy one.
sparks:
  vars:
    fabric_gate_rail_min_gbits: 0.055
