---
# Takes __serving_readings, what deployment_control has read by node, and __serving_seconds. Leaves __serving_view.
- name: Decide which node asks which replica
  sparkrig.cluster.client_view:
    results: "{{ __serving_readings }}"
  register: __serving_askers
  run_once: true

# A replica that could not be asked becomes a finding.
- name: Ask each replica a real question, through the gateway # noqa: ignore-errors
  sparkrig.cluster.deployment_control:
    state: asked
    node: "{{ inventory_hostname }}"
    replicas: "{{ __serving_askers.questions[inventory_hostname] }}"
    timeout: "{{ __serving_seconds }}"
  register: __serving_asked
  when: __serving_askers.questions[inventory_hostname] | default([]) != []
  ignore_errors: true
  ignore_unreachable: true

- name: Judge the answers
  sparkrig.cluster.client_view:
    results: "{{ __serving_readings }}"
    asked: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__serving_asked'))) }}"
    nodes: "{{ groups[sparkrig_group | default('sparks')] }}"
  register: __serving_view
  run_once: true
