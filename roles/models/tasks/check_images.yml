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

- name: Judge the pulls and the flags
  run_once: true
  vars:
    __models_of_images: "{{ (__models_fetched + __models_flag_checks.results) | sparkrig.cluster.findings_of }}"
  block:
    # The next run would wait for them, and may want other models.
    - name: End the downloads that have begun
      sparkrig.cluster.node_job:
        state: stopped
        work: {job: download, node: "{{ item }}"}
      loop: "{{ __models_head_start | map(attribute='node') if __models_of_images | sparkrig.cluster.has_fault(__sparkrig_plan.waived) else [] }}"
      delegate_to: "{{ item }}"

    - name: Stop if a pull failed, or on a flag that its image does not take
      sparkrig.cluster.report:
        findings: "{{ __models_of_images }}"
        waived: "{{ __sparkrig_plan.waived }}"
