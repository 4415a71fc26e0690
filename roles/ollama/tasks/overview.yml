---
# It is here because it needs this role's settings.
- name: Check the release settings
  ansible.builtin.include_tasks: check_settings.yml
  when: __sparkrig_plan | sparkrig.cluster.concerns_engine('ollama')

- name: Find the models of Ollama's deployments
  sparkrig.cluster.ollama_model:
    node: "{{ item }}"
    deployments: "{{ __sparkrig_plan | sparkrig.cluster.ollama_started_on(item) }}"
    store: "{{ ollama_store }}"
    installation: "{{ __ollama_installation }}"
    fail_on_fault: false
  loop: "{{ __sparkrig_nodes if __sparkrig_plan | sparkrig.cluster.concerns_engine('ollama') else [] }}"
  delegate_to: "{{ item }}"
  check_mode: true
  register: __ollama_surveys
  run_once: true

- name: Show what would run where
  sparkrig.cluster.overview:
    plan: "{{ __sparkrig_plan }}"
    facts: "{{ __sparkrig_facts }}"
    provided: "{{ __models_provided }}"
    ollama: "{{ __ollama_given }}"
    findings: >-
      {{ __models_decision.findings | default([]) | selectattr('name', 'in', __models_deferred_findings) | list
         + __ollama_surveys.results | map(attribute='findings') | flatten }}
  vars:
    __ollama_held: "{{ __ollama_surveys.results | items2dict(key_name='item', value_name='held') }}"
  run_once: true
