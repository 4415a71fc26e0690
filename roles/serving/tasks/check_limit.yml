---
- name: Stop if only some ranks of a split would change
  sparkrig.cluster.report:
    findings: >-
      {{ __sparkrig_plan | sparkrig.cluster.splits_limited(
           __sparkrig_facts, __models_provided, ansible_play_batch, sparkrig_deployments, ansible_run_tags, ansible_skip_tags) }}
  when: __models_provided is defined and ansible_play_batch | length < __sparkrig_nodes | length
  run_once: true
