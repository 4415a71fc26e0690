---
- name: Address the rails
  sparkrig.cluster.fabric_rails:
    state: applied
    node: "{{ inventory_hostname }}"
    rails: "{{ __fabric_change.rails }}"
    set_aside: "{{ __fabric_change.set_aside }}"
    undo_after: "{{ fabric_undo_after }}"
  when: __fabric_change.needed

- name: Drop the SSH connection, so that the next task proves that a new login works
  ansible.builtin.meta: reset_connection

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
