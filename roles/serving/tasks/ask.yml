---
# Takes __serving_loaded: for each started service, a result with item, task and findings.
# A fault ends nothing here. It is kept in __serving_faults, which report_faults.yml reads.
- name: Ask each deployment a real question
  sparkrig.cluster.deployment_probe:
    node: "{{ inventory_hostname }}"
    name: "{{ item.item.name }}"
    port: "{{ item.item.deployment.port }}"
    task: "{{ item.task | default(omit, true) }}"
    prompt: "{{ item.item.deployment.probe.prompt }}"
    expect: "{{ item.item.deployment.probe.expect }}"
    timeout: "{{ serving_answer_timeout }}"
    fail_on_fault: false
  loop: "{{ [] if ansible_check_mode else __serving_loaded }}"
  loop_control:
    label: "{{ item.item.name }}"
  when: not (item.findings | sparkrig.cluster.has_fault(__sparkrig_plan.waived))
  register: __serving_probes

- name: Judge the starts and the answers
  sparkrig.cluster.deployment_outcome:
    probes: "{{ __serving_probes.results }}"
    waived: "{{ __sparkrig_plan.waived }}"
  register: __serving_outcome

- name: Keep the answers and the faults for the end of the run
  ansible.builtin.set_fact:
    __serving_answers: >-
      {{ __serving_answers | default([]) + __serving_probes.results | rejectattr('item.item.name', 'in', __serving_outcome.failed_names) | list }}
    __serving_failed: "{{ __serving_failed | default([]) + __serving_outcome.failed_names }}"
    __serving_faults: "{{ __serving_faults | default([]) + __serving_outcome.faults }}"
