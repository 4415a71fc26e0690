---
# For the roles of engines that serve from the model store. Takes __serving_engine.
- name: Check the plan
  ansible.builtin.import_tasks: check_plan.yml

- name: Size the models and bring them, if this run has not
  ansible.builtin.include_role:
    name: sparkrig.cluster.models
  when: __models_provided is undefined

- name: Bring the deployments to the plan
  ansible.builtin.import_tasks: apply.yml
  vars:
    __serving_given: "{{ __models_provided }}"
