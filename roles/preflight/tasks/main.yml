---
- name: Check the inventory and every node
  sparkrig.cluster.report:
    findings: >-
      {{ __sparkrig_plan | sparkrig.cluster.preflight_problems(
           __sparkrig_facts,
           systems=preflight_systems | sparkrig.cluster.words,
           architectures=preflight_architectures | sparkrig.cluster.words,
           driver_branch=preflight_driver_branch | int,
           min_free_gib=preflight_min_free_gib | float,
           max_clock_skew=preflight_max_clock_skew | float,
           docker_log_rotation=docker_log_rotation | default(true) | bool) }}
    waived: "{{ __sparkrig_plan.waived }}"
  run_once: true

- name: Check Ollama's release, store and models
  ansible.builtin.include_role:
    name: sparkrig.cluster.ollama
    tasks_from: check
  vars:
    __ollama_before_models: true
  when: __sparkrig_plan | sparkrig.cluster.concerns_engine('ollama')
