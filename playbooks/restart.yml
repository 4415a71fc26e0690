---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Restart deployments
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    __sparkrig_exclusive: true
    __sparkrig_foreseen: serve
    serving_restart: true
  tasks:
    - name: Serve them anew
      ansible.builtin.import_tasks: tasks/serve.yml
