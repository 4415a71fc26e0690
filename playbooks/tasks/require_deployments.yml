---
- name: List the deployments
  sparkrig.cluster.deployment_control:
    state: listed
  register: __serving_said

- name: Stop on a name that no node has
  sparkrig.cluster.deployment_report:
    results: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__serving_said'))) }}"
    names: "{{ serving_only | default([]) }}"
  run_once: true
