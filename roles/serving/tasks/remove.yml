---
# Takes __serving_leftovers, whose weights stay, and __serving_shrinking: splits that lose a rank on another node.
- name: Name what is removed
  sparkrig.cluster.report:
    findings: "{{ __serving_leftovers | sparkrig.cluster.removal_notes(inventory_hostname, __sparkrig_facts, ansible_play_batch) }}"

- name: Drain and stop the deployments that are removed
  ansible.builtin.import_tasks: stop.yml
  vars:
    __serving_stopped: "{{ __serving_leftovers | map(attribute='name') + __serving_shrinking }}"
    __serving_disabled: "{{ __serving_leftovers | map(attribute='unit') }}"

- name: Remove what the node remembers of them
  sparkrig.cluster.deployment_control:
    state: forgotten
    names: "{{ __serving_leftovers | map(attribute='name') }}"
  when: __serving_leftovers | length > 0

- name: Remove their files
  sparkrig.cluster.managed_file:
    path: "{{ item.0[item.1] }}"
    state: absent
  loop: "{{ __serving_leftovers | product(['record_path', 'environment_path', 'spec_path', 'unit_path']) }}"
  loop_control:
    label: "{{ item.0[item.1] }}"

- name: Have systemd forget them
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: __serving_leftovers | length > 0

- name: Read the node again
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: read
