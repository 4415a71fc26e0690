---
- name: Serve the deployments of vLLM
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: from_store
  vars:
    __serving_engine: vllm
  when: __sparkrig_plan | sparkrig.cluster.concerns_engine('vllm')
