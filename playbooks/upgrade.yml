---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Upgrade the nodes
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  vars:
    __sparkrig_exclusive: true
    __sparkrig_foreseen: upgrade
  roles:
    - sparkrig.cluster.upgrade
  tasks:
    - name: Verify, and serve again
      when: __upgrade.controller == '' and not ansible_check_mode
      block:
        - name: Read the nodes anew, and check the GPU and the link
          ansible.builtin.include_role:
            name: sparkrig.cluster.{{ __upgrade_role }}
          loop: "{{ ['sparkrig', 'preflight'] + (['docker', 'fabric_gate'] if __upgrade.is_set_up else []) }}"
          loop_control:
            loop_var: __upgrade_role

        - name: Serve
          ansible.builtin.include_tasks: tasks/serve.yml
          when: __upgrade.is_set_up
