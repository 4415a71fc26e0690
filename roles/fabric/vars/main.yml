---
__fabric_change: "{{ __sparkrig_plan.nodes[inventory_hostname].rail_change }}"
