---
__sparkrig_nodes: "{{ groups[sparkrig_group] | default([]) }}"
__sparkrig_facts: "{{ dict(__sparkrig_nodes | zip(__sparkrig_nodes | map('extract', hostvars, ['ansible_facts', 'spark']))) }}"
__sparkrig_plan: "{{ __sparkrig_planned.plan }}"
