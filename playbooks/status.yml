---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Say how the deployments are
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Read each deployment
      sparkrig.cluster.deployment_control:
        state: read
        node: "{{ inventory_hostname }}"
        names: "{{ serving_only | default([]) }}"
        timeout: "{{ serving_answer_timeout | default(omit) }}"
      register: __serving_said

    - name: Try the replicas as a client would
      ansible.builtin.import_tasks: tasks/ask_replicas.yml
      vars:
        __serving_readings: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__serving_said'))) }}"
        __serving_seconds: "{{ serving_answer_timeout | default(300) }}"

    - name: Show the deployments
      sparkrig.cluster.deployment_report:
        results: "{{ __serving_view.by_node }}"
        names: "{{ serving_only | default([]) }}"
        compare: true
      run_once: true
