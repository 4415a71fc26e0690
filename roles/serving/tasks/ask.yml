---
# Takes __serving_loaded: for each started service, a result with item, task and findings.
- name: Judge how the models loaded
  sparkrig.cluster.report:
    findings: "{{ __serving_loaded | map(attribute='findings') | flatten }}"
    waived: "{{ __sparkrig_plan.waived }}"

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
  register: __serving_probes

- name: Judge the answers
  sparkrig.cluster.report:
    findings: "{{ __serving_probes.results | map(attribute='findings') | flatten }}"
    waived: "{{ __sparkrig_plan.waived }}"

- name: Keep the answers for the summary
  ansible.builtin.set_fact:
    __serving_answers: "{{ __serving_answers | default([]) + __serving_probes.results }}"
