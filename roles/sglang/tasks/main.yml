---
- name: Serve the deployments of SGLang
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: from_store
  vars:
    __serving_engine: sglang
  when: __sparkrig_plan | sparkrig.cluster.concerns_engine('sglang')
