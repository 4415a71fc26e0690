---
- name: Install the test programs
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __fabric_gate_programs: "{{ ['iperf3', 'iputils-ping'] + ['perftest'] * __sparkrig_plan.rdma }}"
    __sparkrig_packages: "{{ __fabric_gate_programs | sparkrig.cluster.missing_packages(ansible_facts['spark']) }}"
  when: __sparkrig_packages | length > 0

# One step at a time and by delegation, so that runs never share the wire and --limit still reaches the peer.
# An error, a timeout or a lost node becomes a finding, after the servers have been stopped on the other nodes.
- name: Run the steps # noqa: ignore-errors
  run_once: true
  delegate_to: "{{ item.node }}"
  timeout: "{{ item.seconds }}"
  ignore_errors: true
  ignore_unreachable: true
  block:
    - name: Take the link, waiting for any other run
      sparkrig.cluster.link_lock:
        state: taken
        node: "{{ item.node }}"
        seconds: "{{ item.seconds }}"
        wait: "{{ fabric_gate_lock_timeout }}"
      loop: ["{{ __fabric_gate.schedule.lock }}"]
      loop_control:
        label: "{{ item.label }}"
      timeout: "{{ fabric_gate_lock_timeout | int + 60 }}"
      register: __fabric_gate_lock

    - name: Find each rail's GID
      sparkrig.cluster.roce_gid:
        node: "{{ item.node }}"
        rails: "{{ item.arguments.rails }}"
        pinned_index: "{{ omit if item.arguments.pinned_index is none else item.arguments.pinned_index }}"
        fail_on_fault: false
      loop: "{{ __fabric_gate.schedule.roce_gid }}"
      loop_control:
        label: "{{ item.label }}"
      register: __fabric_gate_gids
      when: not [__fabric_gate_lock] | sparkrig.cluster.gate_stopped

    - name: Listen for the peers
      sparkrig.cluster.rail_reach:
        node: "{{ item.node }}"
        routes: "{{ item.arguments.routes }}"
        lifetime: "{{ __fabric_gate.schedule.reach_seconds }}"
        fail_on_fault: false
      loop: "{{ __fabric_gate.schedule.rail_reach }}"
      loop_control:
        label: "{{ item.label }}"
      register: __fabric_gate_listeners
      when: not [__fabric_gate_lock, __fabric_gate_gids] | sparkrig.cluster.gate_stopped

    - name: Reach the peers on any port, and with full-size frames
      sparkrig.cluster.rail_reach:
        node: "{{ item.node }}"
        routes: "{{ item.arguments.routes }}"
        ports: "{{ __fabric_gate_listeners.results | sparkrig.cluster.gate_open_ports }}"
        fail_on_fault: false
      loop: "{{ __fabric_gate.schedule.rail_reach }}"
      loop_control:
        label: "{{ item.label }}"
      register: __fabric_gate_reach
      when: not [__fabric_gate_lock, __fabric_gate_gids, __fabric_gate_listeners] | sparkrig.cluster.gate_stopped

    - name: Measure RDMA
      ansible.builtin.import_tasks: ib_write_bw.yml
      when: not __fabric_gate_checks | sparkrig.cluster.gate_stopped(__sparkrig_plan.waived)

    - name: Measure TCP
      ansible.builtin.import_tasks: iperf3.yml
      when:
        - not __fabric_gate_checks | sparkrig.cluster.gate_stopped(__sparkrig_plan.waived)
        - __fabric_gate_rdma | sparkrig.cluster.gate_lost_nodes == []

    - name: Release the link
      sparkrig.cluster.link_lock:
        state: released
      loop: ["{{ __fabric_gate.schedule.lock }}"]
      loop_control:
        label: "{{ item.label }}"
      timeout: 45

# A failure too, so that it voids the last pass.
- name: Remember the result
  sparkrig.cluster.managed_file:
    path: "{{ 'gate' | sparkrig.cluster.record_path }}"
    content: "{{ __fabric_gate_record | sparkrig.cluster.record_text }}"
  changed_when: false
  diff: false
  when: __fabric_gate_record is not none and inventory_hostname not in __fabric_gate_tasks | sparkrig.cluster.gate_lost_nodes
