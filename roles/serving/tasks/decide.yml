---
# Takes __serving_engine and __serving_given.
- name: Work out what must change
  ansible.builtin.set_fact:
    __serving_work: >-
      {{ __sparkrig_plan | sparkrig.cluster.supervision_work(
           __sparkrig_facts, __serving_given, __serving_engine, ansible_play_batch, sparkrig_deployments, ansible_check_mode) }}
  run_once: true
