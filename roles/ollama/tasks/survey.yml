---
- name: Read Ollama's release, store and models
  sparkrig.cluster.ollama_model:
    node: "{{ inventory_hostname }}"
    deployments: "{{ __sparkrig_plan | sparkrig.cluster.ollama_started_on(inventory_hostname) }}"
    store: "{{ ollama_store }}"
    installation: "{{ __ollama_installation }}"
    gpu: "{{ __sparkrig_plan.gpu }}"
    fail_on_fault: false
  check_mode: true
  register: __ollama_survey
