---
# Named to be read after vm.yml. A pair has a core for each node, so a slow rail can be told from a healthy one.
sparks:
  vars:
    fabric_gate_rail_min_gbits: 0.055
    # These machines have less memory than the guard's floor.
    serving_memory_floor_gib: 0
