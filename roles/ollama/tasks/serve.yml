---
- name: Check the plan
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: check_plan

- name: Check the deployments, if no earlier role has
  ansible.builtin.include_tasks: check.yml
  when: __ollama_survey is undefined

- name: Survey the node again, if there is work for Ollama or the node has changed
  ansible.builtin.include_tasks: fetch_ahead.yml
  when: __ollama_survey_is_stale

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
