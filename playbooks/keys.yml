---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

# It uses no role, so that a key can be revoked while another node is down or the inventory is being edited.
- name: Manage the gateway's keys
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  vars:
    __gateway_held_by_node: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__gateway_held'))) }}"
  module_defaults:
    sparkrig.cluster.gateway_keys:
      group: "{{ sparkrig_group | default('sparks') }}"
      lock_file: "{{ sparkrig_lock_file | default('') }}"
    sparkrig.cluster.key_store:
      node: "{{ inventory_hostname }}"
      fail_on_fault: false
  tasks:
    - name: Read the keys that each node holds # noqa: ignore-errors
      sparkrig.cluster.key_store:
      timeout: 40
      ignore_errors: true
      ignore_unreachable: true
      register: __gateway_held

    - name: Find the gateway, and make any new keys on the controller
      sparkrig.cluster.gateway_keys:
        held: "{{ __gateway_held_by_node }}"
        add: "{{ gateway_add_key | default([]) }}"
        revoke: "{{ gateway_revoke_key | default([]) }}"
      register: __gateway_change
      run_once: true

    - name: Change the keys on the gateway's node # noqa: ignore-errors
      sparkrig.cluster.key_store:
        request: "{{ __gateway_change.request | to_json }}"
      timeout: 180
      ignore_errors: true
      ignore_unreachable: true
      register: __gateway_changed
      when: inventory_hostname == __gateway_change.node

    - name: Copy the change to the other nodes # noqa: ignore-errors
      sparkrig.cluster.key_store:
        request: "{{ {'known': hostvars[__gateway_change.node].__gateway_changed.book} | to_json }}"
      timeout: 40
      ignore_errors: true
      ignore_unreachable: true
      register: __gateway_copied
      when:
        - not ansible_check_mode
        - inventory_hostname != __gateway_change.node
        - __gateway_held.book is defined
        - hostvars[__gateway_change.node].__gateway_changed.book is defined

    - name: Keep the outcome on the controller, and list the keys
      sparkrig.cluster.gateway_keys:
        node: "{{ __gateway_change.node }}"
        outcome: "{{ hostvars[__gateway_change.node].__gateway_changed }}"
        held: "{{ __gateway_held_by_node }}"
        copies: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, '__gateway_copied'))) }}"
      run_once: true
