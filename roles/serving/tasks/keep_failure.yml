---
# For a rescue.
# The report fails if this run has lost its lock.
- name: Check that the run may go on with the other deployments
  sparkrig.cluster.report:
    findings: []

- name: Name the step that failed
  sparkrig.cluster.deployment_outcome:
    node: "{{ inventory_hostname }}"
    failure: "{{ ansible_failed_result | default({}) }}"
  register: __serving_outcome

- name: Keep the failed step for the end of the run
  ansible.builtin.set_fact:
    __serving_faults: "{{ __serving_faults | default([]) + __serving_outcome.faults }}"
