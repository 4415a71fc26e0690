---
- name: Find what is to stay stopped, or to take less memory
  ansible.builtin.set_fact:
    __serving_room: "{{ __sparkrig_plan | sparkrig.cluster.making_room(__sparkrig_facts, __serving_sized, ansible_play_batch) }}"
  vars:
    # Only a full run is sure to start it again.
    __serving_sized: "{{ __models_provided.sized | default({}) if 'all' in ansible_run_tags and not ansible_skip_tags else {} }}"
  run_once: true

- name: Stop if that would be half of a split
  sparkrig.cluster.report:
    findings: "{{ __serving_room.findings }}"
  run_once: true

- name: Stop them
  ansible.builtin.import_tasks: stop.yml
  vars:
    __serving_stopped: "{{ __serving_room.nodes[inventory_hostname].stops | map(attribute='name') }}"
    __serving_disabled: "{{ __serving_room.nodes[inventory_hostname].stops | rejectattr('enabled') | map(attribute='unit') }}"

- name: Read the node again
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: read
  when: __serving_room.nodes[inventory_hostname].stops != []
