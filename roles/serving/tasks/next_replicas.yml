---
# Takes __serving_turn.
- name: Decide this turn, without the deployments that have failed
  sparkrig.cluster.replica_turn:
    rounds: "{{ [__serving_work.nodes] + __serving_work.later }}"
    number: "{{ __serving_turn + 1 }}"
    failed: "{{ ansible_play_batch | map('extract', hostvars) | map(attribute='__serving_failed', default=[]) | flatten }}"
  register: __serving_next
  run_once: true

- name: See that the gateway uses the replicas that stay up
  sparkrig.cluster.deployment_control:
    state: routed
    node: "{{ inventory_hostname }}"
    replicas: "{{ __serving_next.relied_on }}"
    timeout: 5
    fail_on_fault: false
  register: __serving_routed
  when: __serving_next.relied_on != [] and not ansible_check_mode

- name: Route to a replica that is new or has a new port
  ansible.builtin.include_tasks: reroute.yml
  when: ansible_play_batch | map('extract', hostvars, '__serving_routed') | map(attribute='findings', default=[]) | flatten != []

- name: Change the replicas whose turn it is
  vars:
    __serving_own: "{{ __serving_next.nodes[inventory_hostname] }}"
  block:
    - name: Drain and stop the replicas whose turn it is
      ansible.builtin.import_tasks: stop.yml
      vars:
        __serving_stopped: "{{ __serving_own.stops | map(attribute='name') }}"
        __serving_disabled: []

    - name: Start the replicas whose turn it is
      ansible.builtin.import_tasks: start_ranks.yml
