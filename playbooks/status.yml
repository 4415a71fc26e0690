---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Say how the deployments are
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Read each deployment, and ask it a real question
      sparkrig.cluster.deployment_control:
        state: read
        node: "{{ inventory_hostname }}"
        names: "{{ serving_only | default([]) }}"
        timeout: "{{ serving_answer_timeout | default(omit) }}"
      register: __serving_said

    - name: Show them
      sparkrig.cluster.deployment_report:
        results: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__serving_said'))) }}"
        names: "{{ serving_only | default([]) }}"
        declared: "{{ sparkrig_deployments | default({}) }}"
      run_once: true
