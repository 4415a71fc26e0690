---
- name: Read the variables
  ansible.builtin.import_tasks: request.yml
  vars:
    __models_only: []

- name: Show all
  ansible.builtin.import_tasks: show.yml
