---
- name: Read the variables
  ansible.builtin.import_tasks: request.yml
  vars:
    __models_only: []

- name: Look at the nodes
  ansible.builtin.import_tasks: look.yml

- name: Choose among what is stored
  ansible.builtin.set_fact:
    __models_request: "{{ __models_request | sparkrig.cluster.models_verification(__models_found, models_to_verify | default([])) }}"
  run_once: true

- name: Stop on a model that is not there
  sparkrig.cluster.report:
    findings: "{{ __models_request.findings }}"
  run_once: true

- name: Say that there is nothing to verify
  sparkrig.cluster.model_list:
    plan: "{{ __sparkrig_plan }}"
    models: []
  run_once: true
  when: __models_request.models == []

- name: Verify
  when: __models_request.models != []
  block:
    - name: Hash and repair them
      ansible.builtin.include_tasks: provide.yml
      vars:
        __models_force: true
        __models_lock_text: ""

    - name: Show them
      ansible.builtin.import_tasks: show.yml
