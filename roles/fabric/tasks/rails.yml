---
# netplan reloads systemd.
- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: __fabric_change.needed

- name: Address the rails
  sparkrig.cluster.fabric_rails:
    state: applied
    node: "{{ inventory_hostname }}"
    rails: "{{ __fabric_change.rails }}"
    set_aside: "{{ __fabric_change.set_aside }}"
    undo_after: "{{ fabric_undo_after }}"
    fail_on_fault: false
  # A connection that is cut without a word would hang for ever.
  timeout: "{{ fabric_undo_after | int + 60 }}"
  register: __fabric_applied
  ignore_errors: true
  ignore_unreachable: true
  when: __fabric_change.needed

- name: Drop the SSH connection, so that the next task proves that a new login works
  ansible.builtin.meta: reset_connection

- name: Log in again
  ansible.builtin.ping:
  timeout: 60
  register: __fabric_login
  ignore_errors: true
  ignore_unreachable: true

# Half a change would part the nodes, so all keep it or none does.
- name: Stop unless every node took the change and can be reached
  sparkrig.cluster.report:
    findings: >-
      {{ ansible_play_batch | sparkrig.cluster.unconfirmed_rails(
           ansible_play_batch | map('extract', hostvars, '__fabric_applied'),
           ansible_play_batch | map('extract', hostvars, '__fabric_login'),
           fabric_undo_after | int) }}
  run_once: true

- name: Confirm the change
  sparkrig.cluster.fabric_rails:
    state: confirmed
    node: "{{ inventory_hostname }}"
    rails: "{{ __fabric_change.rails }}"
  when: __fabric_change.needed

# On every node: a change at one end flaps the link at both.
- name: Read the rails again
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: read
