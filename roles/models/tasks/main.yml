---
- name: Read the variables
  ansible.builtin.import_tasks: request.yml

- name: Provide the models and images
  ansible.builtin.include_tasks: provide.yml
  when: __models_request.models + __models_request.images != []
