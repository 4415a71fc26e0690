---
- name: Find where each replica serves now
  ansible.builtin.import_tasks: read_ports.yml

- name: Tell the gateway of the replicas
  ansible.builtin.include_role:
    name: sparkrig.cluster.gateway

- name: Wait for the gateway to use the replicas that stay up
  sparkrig.cluster.deployment_control:
    state: routed
    node: "{{ inventory_hostname }}"
    replicas: "{{ __serving_next.relied_on }}"
    timeout: 30
