---
# Shows the models of __models_request, or all if it has none.
- name: Look at the nodes
  ansible.builtin.import_tasks: look.yml

- name: Show the models
  sparkrig.cluster.model_list:
    plan: "{{ __sparkrig_plan }}"
    models: "{{ __models_found }}"
    only: "{{ __models_request.models | map(attribute='source') | list or omit }}"
  run_once: true
