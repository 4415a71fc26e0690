---
# For the roles of engines that serve from the model store. Takes __serving_engine.
- name: Stop on a deployment that cannot be served
  sparkrig.cluster.report:
    findings: >-
      {{ __sparkrig_plan.findings.serving
         + ([] if __fabric_gate is defined else __sparkrig_plan | sparkrig.cluster.gate_caution(__sparkrig_facts)) }}
  run_once: true

- name: Size the models and bring them, if this run has not
  ansible.builtin.include_role:
    name: sparkrig.cluster.models
  when: __models_provided is undefined

- name: Bring the deployments to the plan
  ansible.builtin.import_tasks: apply.yml
  vars:
    __serving_given: "{{ __models_provided }}"
