---
- name: Serve the deployments of TensorRT-LLM
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: from_store
  vars:
    __serving_engine: tensorrt_llm
  when: __sparkrig_plan | sparkrig.cluster.concerns_engine('tensorrt_llm')
