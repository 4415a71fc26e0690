---
- name: Serve the deployments of LM Studio
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: from_store
  vars:
    __serving_engine: lmstudio
  when: __sparkrig_plan | sparkrig.cluster.concerns_engine('lmstudio')
