---
- name: Stop on a deployment that cannot be served
  sparkrig.cluster.report:
    findings: >-
      {{ __sparkrig_plan.findings.serving
         + ([] if __fabric_gate is defined else __sparkrig_plan | sparkrig.cluster.gate_caution(__sparkrig_facts)) }}
  run_once: true

- name: Prepare the node for Ollama
  ansible.builtin.include_tasks: prepare.yml
  when:
    - __ollama_services | length > 0
    - not ansible_facts['spark'] | sparkrig.cluster.engine_prepared('ollama/' ~ __ollama_version, __ollama_services)

- name: Start the services
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: start
  vars:
    __serving_engine: ollama
    __serving_services: "{{ __ollama_services }}"

- name: Pull or import each model, and load it
  sparkrig.cluster.ollama_model:
    node: "{{ inventory_hostname }}"
    name: "{{ item.name }}"
    port: "{{ item.deployment.port }}"
    source: "{{ item.deployment.model }}"
    revision: "{{ item.deployment.revision }}"
    context: "{{ item.deployment.context | default(omit, true) }}"
    task: "{{ item.deployment.task | default(omit, true) }}"
    store: "{{ ollama_store }}"
    gpu: "{{ __sparkrig_plan.gpu }}"
    reserve_gib: "{{ ollama_memory_reserve_gib }}"
    timeout: "{{ ollama_timeout }}"
    fail_on_fault: false
  loop: "{{ __ollama_services | selectattr('deployment.state', 'eq', 'started') }}"
  loop_control:
    label: "{{ item.name }}: {{ item.deployment.model }}"
  register: __ollama_models

- name: Check that each deployment answers
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: ask
  vars:
    __serving_loaded: "{{ __ollama_models.results }}"
