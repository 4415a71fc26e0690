---
- name: Put the deployments' flags to their images
  sparkrig.cluster.node_job:
    work: "{{ item }}"
  loop: "{{ __models_decision | sparkrig.cluster.flag_checks(__sparkrig_plan, __sparkrig_facts, __models_request, __models_surveys, __models_fetched) }}"
  loop_control:
    label: "{{ item.name }}"
  delegate_to: "{{ item.node }}"
  register: __models_flag_checks
  run_once: true

- name: Stop on a flag that its image does not take
  sparkrig.cluster.report:
    findings: "{{ __models_flag_checks.results | sparkrig.cluster.findings_of }}"
    waived: "{{ __sparkrig_plan.waived }}"
  run_once: true
