---
- name: Find each deployment's model, and have a running Ollama take in its next one
  sparkrig.cluster.ollama_model:
    node: "{{ inventory_hostname }}"
    deployments: "{{ __sparkrig_plan | sparkrig.cluster.ollama_started_on(inventory_hostname) }}"
    store: "{{ ollama_store }}"
    gpu: "{{ __sparkrig_plan.gpu }}"
    timeout: "{{ ollama_timeout }}"
    fail_on_fault: false
  register: __ollama_survey

- name: Stop on a model that is not there
  sparkrig.cluster.report:
    findings: "{{ __ollama_survey.findings }}"
