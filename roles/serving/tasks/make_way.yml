---
# Takes __serving_engine.
- name: Remove this engine's deployments that are absent or have moved
  ansible.builtin.include_tasks: remove.yml
  vars:
    __serving_leftovers: >-
      {{ __sparkrig_plan | sparkrig.cluster.leftover_services(inventory_hostname, ansible_facts['spark'], __serving_engine) }}
    __serving_shrinking: >-
      {{ __sparkrig_plan | sparkrig.cluster.splits_losing_a_rank(inventory_hostname, __sparkrig_facts, __serving_engine) }}
  when: __serving_leftovers | length > 0 or __serving_shrinking | length > 0

- name: Stop if an undeclared deployment holds a port
  sparkrig.cluster.report:
    findings: "{{ __sparkrig_plan | sparkrig.cluster.blocked_ports(inventory_hostname, ansible_facts['spark']) }}"
  # Under --check, removals were only foretold.
  when: not ansible_check_mode
