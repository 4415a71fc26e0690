---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Start deployments
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    __sparkrig_exclusive: true
    __sparkrig_foreseen: serve
    __serving_ends_holds: true
  tasks:
    - name: Serve them
      ansible.builtin.import_tasks: tasks/serve.yml
