---
- name: Stop on a deployment that cannot be served
  sparkrig.cluster.report:
    findings: >-
      {{ __sparkrig_plan.findings.serving
         + ([] if __fabric_gate is defined else __sparkrig_plan | sparkrig.cluster.gate_caution(__sparkrig_facts)) }}
  run_once: true
