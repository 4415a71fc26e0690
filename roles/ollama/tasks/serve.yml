---
- name: Check the plan
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: check_plan

- name: Find each deployment's model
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

- name: Install it, and start what has changed
  vars:
    __ollama_held: "{{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, ['__ollama_survey', 'held']))) }}"
  block:
    - name: Prepare the node for Ollama
      ansible.builtin.include_tasks: prepare.yml
      when: __sparkrig_plan | sparkrig.cluster.ollama_needs_preparing(__sparkrig_facts, inventory_hostname, __ollama_given, sparkrig_deployments)

    - name: Bring the deployments to the plan
      ansible.builtin.include_role:
        name: sparkrig.cluster.serving
        tasks_from: apply
      vars:
        __serving_engine: ollama
        __serving_given: "{{ __ollama_given }}"
