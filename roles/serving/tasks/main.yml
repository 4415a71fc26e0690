---
- name: Stop on a deployment that cannot be served
  sparkrig.cluster.report:
    findings: "{{ __sparkrig_plan.findings.serving }}"
  run_once: true

- name: Check Ollama's deployments before anything is removed
  ansible.builtin.include_role:
    name: sparkrig.cluster.ollama
    tasks_from: check
  when: __sparkrig_plan | sparkrig.cluster.concerns_engine('ollama')

- name: Check that --limit leaves out no rank of a split that changes
  ansible.builtin.import_tasks: check_limit.yml

- name: Remove deployments that no longer belong here
  ansible.builtin.include_tasks: remove.yml
  vars:
    __serving_leftovers: "{{ __sparkrig_plan | sparkrig.cluster.leftover_services(inventory_hostname, ansible_facts['spark']) }}"
    __serving_shrinking: "{{ __sparkrig_plan | sparkrig.cluster.splits_losing_a_rank(inventory_hostname, __sparkrig_facts) }}"
  when: __serving_leftovers | length > 0 or __serving_shrinking | length > 0

- name: Make room for the engines that start first
  ansible.builtin.include_tasks: make_room.yml
  when: __sparkrig_plan.deployments | rejectattr('engine', 'eq', 'ollama') | length > 0
