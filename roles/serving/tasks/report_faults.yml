---
- name: Fail if a deployment does not serve as declared
  sparkrig.cluster.report:
    findings: "{{ __serving_all_faults }}"
  vars:
    __serving_all_faults: "{{ ansible_play_batch | sort | map('extract', hostvars) | map(attribute='__serving_faults', default=[]) | flatten }}"
  when: __serving_all_faults != []
  run_once: true
