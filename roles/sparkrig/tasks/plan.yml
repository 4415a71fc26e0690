---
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
      lock_file: "{{ sparkrig_lock_file }}"
  register: __sparkrig_planned
  run_once: true
