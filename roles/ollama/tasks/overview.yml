---
# It is here because it needs this role's settings.
- name: Show what would run where
  sparkrig.cluster.overview:
    plan: "{{ __sparkrig_plan }}"
    facts: "{{ __sparkrig_facts }}"
    provided: "{{ __models_provided }}"
    ollama: "{{ __ollama_settings }}"
  run_once: true
