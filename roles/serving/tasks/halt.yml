---
# Needs no plan. Takes __serving_halted, their names or none for all, and __serving_halt_holds.
- name: Stop deployments cleanly
  module_defaults:
    sparkrig.cluster.deployment_control:
      node: "{{ inventory_hostname }}"
      names: "{{ __serving_halted }}"
      only_held: "{{ __serving_halt_holds }}"
      drain_timeout: "{{ serving_drain_timeout | default(omit) }}"
      fail_on_fault: false
  block:
    - name: Keep them from starting again
      sparkrig.cluster.deployment_control:
        state: held
      register: __serving_holds
      when: __serving_halt_holds

    - name: Stop if one would come back at boot
      sparkrig.cluster.report:
        findings: "{{ __serving_holds.findings | default([]) }}"

    - name: Drain and stop the heads, and wait for their memory
      sparkrig.cluster.deployment_control:
        state: heads_stopped
      register: __serving_heads

    - name: Stop the workers, and wait for their memory
      sparkrig.cluster.deployment_control:
        state: workers_stopped
      register: __serving_workers

    - name: Say what did not end well
      sparkrig.cluster.report:
        findings: "{{ __serving_heads.findings + __serving_workers.findings }}"
