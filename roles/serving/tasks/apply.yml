---
# Takes __serving_engine and __serving_given: what the role models or the role ollama has made ready.
- name: Make way
  ansible.builtin.import_tasks: make_way.yml

- name: Compare the nodes with the plan
  ansible.builtin.import_tasks: decide.yml

# Earlier roles may have changed them, and a download may have taken an hour.
- name: Look again before anything starts
  when: __serving_work.nodes.values() | selectattr('starts') | length > 0 or __serving_work.later != []
  block:
    - name: Read the node again
      ansible.builtin.include_role:
        name: sparkrig.cluster.sparkrig
        tasks_from: read

    - name: Compare again
      ansible.builtin.include_tasks: decide.yml

- name: Stop if that cannot be done
  sparkrig.cluster.report:
    findings: "{{ __serving_work.findings }}"
  run_once: true

- name: Stop and start the changed deployments
  # Whatever the play says: a step that fails on one node must end the change on all.
  any_errors_fatal: true
  vars:
    __serving_own: "{{ __serving_work.nodes[inventory_hostname] }}"
  block:
    - name: Prepare the node
      ansible.builtin.include_tasks: prepare.yml
      when: __serving_own.packages != [] or __serving_own.needs_account or __serving_own.needs_program

    # Before anything stops, so that a failure leaves it serving.
    - name: Provide what the engines need
      ansible.builtin.include_role:
        name: sparkrig.cluster.models
        tasks_from: make
      loop: "{{ [] if ansible_check_mode else __serving_work.artifacts | rejectattr('artifact.memory_bytes') }}"
      loop_control:
        loop_var: __models_order
        label: "{{ __models_order.artifact.what }}"

    - name: Stop what changes
      ansible.builtin.import_tasks: stop.yml
      vars:
        __serving_stopped: "{{ __serving_own.stops | map(attribute='name') }}"
        __serving_disabled: "{{ __serving_own.stops | rejectattr('enabled') | map(attribute='unit') }}"

    - name: Build what needs their memory
      ansible.builtin.include_tasks: build.yml
      loop: "{{ [] if ansible_check_mode else __serving_work.artifacts | selectattr('artifact.memory_bytes') }}"
      loop_control:
        loop_var: __models_order
        label: "{{ __models_order.artifact.what }}"

    - name: Start the ranks
      ansible.builtin.import_tasks: start_ranks.yml

    - name: Change the other replicas, one at a time
      ansible.builtin.include_tasks: next_replicas.yml
      loop: "{{ range(__serving_work.later | length) | list }}"
      loop_control:
        loop_var: __serving_turn
  rescue:
    - name: Keep the failed step for the end of the run
      ansible.builtin.import_tasks: keep_failure.yml

- name: Find where each replica serves after a failure or a change of routes
  ansible.builtin.include_tasks: read_ports.yml
  when: >-
    __serving_ports is defined
    or ansible_play_batch | map('extract', hostvars) | map(attribute='__serving_faults', default=[]) | flatten != []

- name: Fail now, unless the playbook does so after the gateway
  ansible.builtin.import_tasks: report_faults.yml
  when: not (__serving_reports_last | default(false))
