---
- name: Look at what the nodes have
  vars:
    __models_sought: "{{ __models_request | sparkrig.cluster.models_sought }}"
  module_defaults:
    sparkrig.cluster.model_store:
      state: read
      places: "{{ __models_request.places }}"
      models: "{{ __models_sought.models }}"
      images: "{{ __models_sought.images }}"
  block:
    - name: Read the store and the owner's folders
      sparkrig.cluster.model_store:
        node: "{{ inventory_hostname }}"

    - name: Read those of the nodes that this run leaves out
      sparkrig.cluster.model_store:
        node: "{{ item }}"
      loop: "{{ __sparkrig_nodes | difference(ansible_play_batch) }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
      run_once: true

- name: Leave out what Ollama has pulled already
  ansible.builtin.set_fact:
    __models_request: "{{ __models_request | sparkrig.cluster.models_narrowed(__models_surveys) }}"
  run_once: true

- name: Ask the Hub and the registries
  sparkrig.cluster.model_store:
    state: looked_up
    node: "{{ item }}"
    places: "{{ __models_request.places }}"
    models: "{{ __models_questions.models }}"
    images: "{{ __models_questions.images }}"
    endpoint: "{{ __models_request.endpoint }}"
    secrets: "{{ __models_secrets }}"
  vars:
    __models_questions: "{{ __models_request | sparkrig.cluster.models_questions(__models_surveys) }}"
  loop: "{{ __sparkrig_nodes if __models_questions.models or __models_questions.images else [] }}"
  delegate_to: "{{ item }}"
  register: __models_lookups
  run_once: true

- name: Choose revisions, and work out the memory
  ansible.builtin.set_fact:
    __models_decision: >-
      {{ __sparkrig_plan | sparkrig.cluster.models_decision(
           __sparkrig_facts, __models_request, __models_surveys, __models_lookups.results) }}
  run_once: true

- name: Stop on a model that cannot be had or does not fit
  sparkrig.cluster.report:
    findings: "{{ __models_decision.findings | rejectattr('name', 'in', __models_deferred_findings | default([])) | list }}"
    waived: "{{ __sparkrig_plan.waived + ['memory_exceeded'] * __models_force | default(false) }}"
  run_once: true

- name: Name what would be fetched
  ansible.builtin.debug:
    msg: Would {{ __models_decision.outstanding | join('; ') }}
  changed_when: true
  run_once: true
  when: __models_is_dry and __models_decision.outstanding != []

- name: Bring what is missing
  ansible.builtin.include_tasks: bring.yml
  when: not __models_is_dry and __models_decision.outstanding != []

- name: Check the flags
  ansible.builtin.include_tasks: check_images.yml
  when: not __models_is_dry and __models_decision.outstanding == [] and __models_request.images != []

- name: Make it current
  vars:
    __models_due: >-
      {{ __models_decision | sparkrig.cluster.models_publication(inventory_hostname, __models_request, __models_surveys, __models_fetched) }}
  block:
    - name: Check that all has arrived, and give it to the engines
      sparkrig.cluster.model_store:
        state: published
        node: "{{ inventory_hostname }}"
        places: "{{ __models_request.places }}"
        models: "{{ __models_due.entries }}"
        images: "{{ __models_due.images }}"
      when: __models_due.entries != [] or __models_due.images != {}

    - name: Name tags that stand for another image
      sparkrig.cluster.report:
        findings: "{{ __models_due.findings }}"
      when: __models_due.findings != []

- name: Write the revisions and digests to the lock file
  sparkrig.cluster.lock_file:
    path: "{{ __sparkrig_plan.lock_file.path }}"
    content: "{{ __models_lock_text }}"
  run_once: true
  when: __models_lock_text != ''
