---
- name: Serve the deployments of SGLang
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: supervise
  vars:
    __serving_engine: sglang
  when: __sparkrig_plan.findings.serving != [] or 'sglang' in __sparkrig_plan.deployments | map(attribute='engine')
