---
# Every role depends on this one, and Ansible runs a dependency once in a play, whichever tags are selected.
- name: Discover and plan
  tags: [always]
  block:
    - name: Read the nodes
      ansible.builtin.import_tasks: read.yml

    - name: Read the nodes that this run leaves out
      sparkrig.cluster.spark_facts:
        service_user: "{{ sparkrig_service_user }}"
        model_paths: "{{ sparkrig_deployments | sparkrig.cluster.model_paths }}"
      loop: "{{ __sparkrig_nodes | difference(ansible_play_batch) }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
      run_once: true

    - name: Make the plan
      sparkrig.cluster.plan:
        nodes: "{{ __sparkrig_nodes }}"
        settings:
          group: "{{ sparkrig_group }}"
          deployments: "{{ sparkrig_deployments }}"
          transport: "{{ sparkrig_transport }}"
          gpu: "{{ sparkrig_gpu }}"
          take_over: "{{ sparkrig_take_over }}"
          waived_findings: "{{ sparkrig_waived_findings }}"
          service_user: "{{ sparkrig_service_user }}"
          rail_interfaces: "{{ sparkrig_rail_interfaces }}"
          rail_subnets: "{{ sparkrig_rail_subnets }}"
          rail_mtu: "{{ sparkrig_rail_mtu }}"
          gid_index: "{{ sparkrig_gid_index }}"
      register: __sparkrig_planned
      run_once: true
