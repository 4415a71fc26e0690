---
# Takes __models_order, __models_made and __models_is_due.
- name: Take over what has arrived
  sparkrig.cluster.node_job:
    work:
      job: adopt
      node: "{{ item }}"
      artifact: "{{ __models_order.artifact }}"
      made: "{{ __models_made.made }}"
      is_due: "{{ __models_is_due }}"
  loop: "{{ __models_order.nodes[1:] }}"
  delegate_to: "{{ item }}"
  register: __models_adoptions
  run_once: true

- name: Stop if that failed
  sparkrig.cluster.report:
    findings: "{{ __models_adoptions.results | sparkrig.cluster.findings_of }}"
  run_once: true
