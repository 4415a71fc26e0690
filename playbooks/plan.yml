---
- name: Require nodes
  ansible.builtin.import_playbook: require_nodes.yml

- name: Show the plan
  hosts: "{{ sparkrig_group | default('sparks') }}"
  become: true
  gather_facts: false
  any_errors_fatal: true
  check_mode: true
  vars:
    # The keyword above does not set ansible_check_mode.
    __models_dry_run: true
    # Refuse what site.yml would refuse.
    __sparkrig_foreseen: site
    # These do not stop the role models. They are reported with as much of the plan as can be shown.
    __models_deferred_findings: [hub_unreachable, image_unavailable]
  roles:
    - sparkrig.cluster.models
  tasks:
    - name: Show it
      ansible.builtin.include_role:
        name: sparkrig.cluster.ollama
        tasks_from: overview

    - name: Check that --limit leaves out no rank of a split that changes
      ansible.builtin.import_tasks: ../roles/serving/tasks/check_limit.yml
