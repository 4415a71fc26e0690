---
# Every role depends on this one, and Ansible runs a dependency once in a play, whichever tags are selected.
- name: Discover and plan
  tags: [always]
  block:
    # --limit leaves out the play on localhost, which does this otherwise.
    - name: Check the inventory and --limit
      sparkrig.cluster.inventory_check:
        group: "{{ sparkrig_group }}"
      run_once: true
      when: ansible_limit is defined

    - name: Read the nodes
      ansible.builtin.import_tasks: read.yml

    # After the facts are read, since a variable may be set from them.
    - name: Check the variables of the roles
      sparkrig.cluster.role_variables:
      run_once: true

    - name: Keep other runs out
      ansible.builtin.import_tasks: lock.yml
      when: __sparkrig_exclusive | default(false) and not ansible_check_mode

    - name: Read the nodes that this run leaves out
      sparkrig.cluster.spark_facts:
        service_user: "{{ sparkrig_service_user }}"
        model_paths: "{{ sparkrig_deployments | sparkrig.cluster.model_paths }}"
      loop: "{{ __sparkrig_nodes | difference(ansible_play_batch) }}"
      delegate_to: "{{ item }}"
      delegate_facts: true
      run_once: true

    - name: Plan
      ansible.builtin.import_tasks: plan.yml

    - name: Follow the cables
      ansible.builtin.include_tasks: survey.yml
      when: __sparkrig_plan.to_survey | length > 0

    - name: Refuse now what a role would refuse later
      sparkrig.cluster.early_check:
        plan: "{{ __sparkrig_plan }}"
        facts: "{{ __sparkrig_facts }}"
      run_once: true
