---
- name: Read the node
  sparkrig.cluster.spark_facts:
    service_user: "{{ sparkrig_service_user }}"
    model_paths: "{{ sparkrig_deployments | sparkrig.cluster.model_paths }}"
