---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Test NCCL
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Read the nodes
      ansible.builtin.import_role:
        name: sparkrig.cluster.sparkrig

    - name: Stop beside a loaded model
      sparkrig.cluster.report:
        findings: "{{ __sparkrig_facts | sparkrig.cluster.all_reduce_obstacles(ansible_play_batch) }}"
      run_once: true

    - name: Verify the link
      ansible.builtin.import_role:
        name: sparkrig.cluster.fabric_gate
      vars:
        fabric_gate_force: true

    - name: Run an all-reduce
      ansible.builtin.include_role:
        name: sparkrig.cluster.serving
        tasks_from: all_reduce
      when: __sparkrig_nodes | length > 1
