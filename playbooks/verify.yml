---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Verify the link
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  roles:
    - {role: sparkrig.cluster.fabric_gate, fabric_gate_force: true}
