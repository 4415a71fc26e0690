---
- name: Name the survey
  ansible.builtin.set_fact:
    __sparkrig_survey_token: sparkrig-{{ 1000000000000 | random }}
  run_once: true

- name: Announce each port, and listen
  sparkrig.cluster.cable_survey:
    state: started
    node: "{{ item.key }}"
    interfaces: "{{ item.value }}"
    token: "{{ __sparkrig_survey_token }}"
    lifetime: "{{ 60 + 20 * __sparkrig_nodes | length }}"
  loop: "{{ __sparkrig_plan.to_survey | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  delegate_to: "{{ item.key }}"
  timeout: 60
  run_once: true

- name: Collect what each port heard
  sparkrig.cluster.cable_survey:
    state: finished
    token: "{{ __sparkrig_survey_token }}"
  loop: "{{ __sparkrig_plan.to_survey | list }}"
  delegate_to: "{{ item }}"
  delegate_facts: true
  timeout: 60
  run_once: true

- name: Plan again
  ansible.builtin.import_tasks: plan.yml
