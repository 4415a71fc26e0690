---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Verify models
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Verify them
      ansible.builtin.import_role:
        name: sparkrig.cluster.models
        tasks_from: verify
