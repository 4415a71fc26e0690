---
- name: Read the variables
  ansible.builtin.import_tasks: request.yml
  vars:
    __models_only: []

- name: Remove
  vars:
    __models_asked: "{{ __sparkrig_plan | sparkrig.cluster.models_removals(models_remove | default([]), models_extra) }}"
  module_defaults:
    sparkrig.cluster.model_store:
      state: absent
      node: "{{ inventory_hostname }}"
      places: "{{ __models_request.places }}"
      models: "{{ __models_asked.removals }}"
  block:
    # A deployment that cannot be read may be one that uses the model.
    - name: Stop on a model that the inventory uses
      sparkrig.cluster.report:
        findings: "{{ __models_asked.findings + __sparkrig_plan.findings.serving | selectattr('name', 'eq', 'bad_deployment') }}"
      run_once: true

    - name: Look for the models, and for what uses them
      sparkrig.cluster.model_store:
        fail_on_fault: false
      check_mode: true
      changed_when: false
      register: __models_rehearsal

    - name: Stop on a model that is in use or not there
      sparkrig.cluster.report:
        findings: "{{ __models_asked | sparkrig.cluster.models_objections(ansible_play_batch | map('extract', hostvars, '__models_rehearsal')) }}"
      run_once: true

    # One at a time, since nodes may share a store.
    - name: Remove the models
      sparkrig.cluster.model_store:
      throttle: 1

    - name: Forget their revisions
      sparkrig.cluster.lock_file:
        path: "{{ __sparkrig_plan.lock_file.path }}"
        content: "{{ __models_unpinned }}"
      vars:
        __models_unpinned: "{{ __models_asked | sparkrig.cluster.models_unpinned(__sparkrig_plan, ansible_play_batch) }}"
      run_once: true
      when: __models_unpinned != ''
