---
- name: Read the variables
  ansible.builtin.import_tasks: request.yml

- name: Provide the models and images
  ansible.builtin.include_tasks: provide.yml
  when: __models_request.models + __models_request.images != []

- name: Hand on to the engines where they are, and how large
  ansible.builtin.set_fact:
    __models_provided: >-
      {{ __models_decision | sparkrig.cluster.models_provided(__sparkrig_plan, __models_request, __models_surveys, __models_fetched)
         if __models_request.models + __models_request.images else {'sized': {}, 'deployments': {}, 'images': {}} }}
  run_once: true
