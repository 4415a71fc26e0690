---
- name: Read the nodes that this run leaves out
  sparkrig.cluster.spark_facts:
    service_user: "{{ sparkrig_service_user }}"
    model_paths: "{{ sparkrig_deployments | sparkrig.cluster.model_paths }}"
  loop: "{{ __sparkrig_nodes | difference(ansible_play_batch) }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  run_once: true
