---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

# It uses no role: those need every node, and a plan.
- name: Examine the cluster
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  vars:
    __doctor_seconds: "{{ doctor_answer_timeout | default(60) | int }}"
    __doctor_readings: >-
      {{ dict(ansible_play_hosts_all | zip(ansible_play_hosts_all | map('extract', hostvars, '__doctor_results'))) }}
  tasks:
    # A node that cannot be read becomes a finding.
    - name: Read the nodes # noqa: ignore-errors
      ignore_errors: true
      ignore_unreachable: true
      block:
        - name: Read the node
          sparkrig.cluster.spark_facts:
            service_user: "{{ sparkrig_service_user | default('sparkrig') }}"
          timeout: 120
          register: __doctor_facts

        - name: Read its journal, its caches and the owner's engines
          sparkrig.cluster.examination:
            timeout: "{{ __doctor_seconds }}"
          timeout: "{{ __doctor_seconds + 600 }}"
          register: __doctor_seen
          when: __doctor_facts.ansible_facts.spark is defined

        - name: Read each deployment
          sparkrig.cluster.deployment_control:
            state: read
            node: "{{ inventory_hostname }}"
            timeout: "{{ __doctor_seconds }}"
          register: __doctor_served
          when: __doctor_seen.examination is defined

    - name: Try the replicas as a client would
      ansible.builtin.import_tasks: tasks/ask_replicas.yml
      vars:
        __serving_readings: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__doctor_served'))) }}"
        __serving_seconds: "{{ __doctor_seconds }}"

    - name: Keep what was read
      ansible.builtin.set_fact:
        __doctor_results: ["{{ __doctor_facts }}", "{{ __doctor_seen }}", "{{ __serving_view.by_node[inventory_hostname] }}"]

    - name: Decide how to try the link
      sparkrig.cluster.diagnosis:
        readings: "{{ __doctor_readings }}"
      register: __fabric_gate
      run_once: true

    - name: Try the link
      ansible.builtin.include_tasks: tasks/try_link.yml
      when: __fabric_gate.schedule is not none and not ansible_check_mode

    - name: Name the causes
      sparkrig.cluster.diagnosis:
        readings: "{{ __doctor_readings }}"
        link_results: "{{ __doctor_link | default([]) }}"
      run_once: true
