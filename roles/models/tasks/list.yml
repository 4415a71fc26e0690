---
- name: Read the variables
  ansible.builtin.import_tasks: request.yml
  vars:
    __models_only: []

- name: List the store and the owner's folders
  sparkrig.cluster.model_store:
    state: listed
    node: "{{ inventory_hostname }}"
    places: "{{ __models_request.places }}"
  register: __models_listed

- name: Show the models
  sparkrig.cluster.model_list:
    plan: "{{ __sparkrig_plan }}"
    models: "{{ ansible_play_batch | sort | map('extract', hostvars, ['__models_listed', 'models']) | flatten }}"
  run_once: true
