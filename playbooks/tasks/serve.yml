---
- name: Size the models, and bring what is missing
  ansible.builtin.import_role:
    name: sparkrig.cluster.models

# Only now, so that a start that is refused leaves them held.
- name: End their holds
  sparkrig.cluster.deployment_control:
    state: released
    names: "{{ serving_only | default([]) }}"
  when: __serving_ends_holds | default(false)

- name: Run each engine's role
  ansible.builtin.include_role:
    name: sparkrig.cluster.{{ __serving_role }}
  loop: "{{ __sparkrig_plan.deployments | selectattr('name', 'in', __sparkrig_plan.selected) | map(attribute='engine') | unique }}"
  loop_control:
    loop_var: __serving_role
  vars:
    # One deployment's failure keeps no other from starting, or from the gateway.
    __serving_reports_last: true

- name: Tell the gateway of them, if there is one
  ansible.builtin.include_role:
    name: sparkrig.cluster.gateway
  when: "'gateway' in ansible_facts['spark'].records"

- name: Say what is served
  sparkrig.cluster.summary:
  run_once: true

- name: Fail if a deployment has failed
  ansible.builtin.import_tasks: ../../roles/serving/tasks/report_faults.yml
