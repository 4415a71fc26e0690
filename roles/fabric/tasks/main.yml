---
# First, since hotplug may be why a port is missing.
- name: Switch the NIC's hotplug
  ansible.builtin.include_tasks: hotplug.yml
  when: __fabric_hotplug.move + __fabric_hotplug.findings != []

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

- name: Let the peers in through ufw, on the rails
  sparkrig.cluster.rail_firewall:
    node: "{{ inventory_hostname }}"
    add: "{{ __fabric_firewall.add }}"
    remove: "{{ __fabric_firewall.remove }}"
  when: __fabric_firewall.add + __fabric_firewall.remove != []

- name: Write the rails' addresses to the lock file
  sparkrig.cluster.lock_file:
    path: "{{ __sparkrig_plan.lock_file.path }}"
    content: "{{ __sparkrig_plan.lock_file.new_text }}"
  run_once: true
  when: __sparkrig_plan.lock_file.new_text != ''
