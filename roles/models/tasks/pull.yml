---
- name: Require a model
  ansible.builtin.assert:
    that: models_pull | default([]) | length > 0
    fail_msg: Name the models in models_pull, as in `-e models_pull=Qwen/Qwen3-8B`.
    quiet: true
  run_once: true

- name: Fetch these and no others
  ansible.builtin.import_tasks: main.yml
  vars:
    __models_only: "{{ models_pull }}"

- name: Show them
  ansible.builtin.import_tasks: show.yml
