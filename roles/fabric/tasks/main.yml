---
- name: Stop on bad cabling, or before the owner's network is disturbed
  sparkrig.cluster.report:
    findings: "{{ __sparkrig_plan.findings.cabling + __sparkrig_plan.findings.rail_changes }}"
  run_once: true

- name: Install the RDMA tools
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: "{{ fabric_packages | sparkrig.cluster.words | sparkrig.cluster.missing_packages(ansible_facts['spark']) }}"
  when: __sparkrig_plan.rdma and __sparkrig_nodes | length > 1 and __sparkrig_packages | length > 0

- name: Set the rails up
  ansible.builtin.include_tasks: rails.yml
  when: __sparkrig_plan.rails_change
