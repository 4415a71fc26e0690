---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Show the logs
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Check the names
      ansible.builtin.import_tasks: tasks/require_deployments.yml

    - name: Read the logs
      sparkrig.cluster.deployment_log:
        names: "{{ serving_only | default([]) }}"
        lines: "{{ logs_lines | default(omit) }}"
        follow: "{{ logs_follow | default(false) }}"
      register: __serving_said

    - name: Show them
      sparkrig.cluster.deployment_report:
        results: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__serving_said'))) }}"
        names: []
      run_once: true
