---
- name: Install the test programs
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __fabric_gate_programs: "{{ ['iperf3', 'perftest'] if __sparkrig_plan.rdma else ['iperf3'] }}"
    __sparkrig_packages: "{{ __fabric_gate_programs | sparkrig.cluster.missing_packages(ansible_facts['spark']) }}"
  when: __sparkrig_packages | length > 0

# One step at a time and by delegation, so that runs never share the wire and --limit still reaches the peer.
- name: Find each rail's GID
  sparkrig.cluster.roce_gid:
    node: "{{ item.node }}"
    rails: "{{ item.arguments.rails }}"
    pinned_index: "{{ omit if item.arguments.pinned_index is none else item.arguments.pinned_index }}"
    fail_on_fault: false
  loop: "{{ __fabric_gate.schedule.roce_gid }}"
  loop_control:
    label: "{{ item.label }}"
  delegate_to: "{{ item.node }}"
  run_once: true
  register: __fabric_gate_gids

- name: Measure RDMA
  ansible.builtin.import_tasks: ib_write_bw.yml
  when: __fabric_gate_gids | sparkrig.cluster.gate_findings | length == 0

- name: Measure TCP
  ansible.builtin.import_tasks: iperf3.yml
  when: __fabric_gate_gids | sparkrig.cluster.gate_findings | length == 0

- name: Gather the results
  ansible.builtin.set_fact:
    __fabric_gate_record: >-
      {{ __fabric_gate | sparkrig.cluster.gate_record([
           __fabric_gate_gids,
           __fabric_gate_rdma_servers, __fabric_gate_rdma_clients,
           __fabric_gate_tcp_servers, __fabric_gate_tcp_clients]) }}
  run_once: true

# A failure too, so that it voids the last pass.
- name: Remember the result
  sparkrig.cluster.managed_file:
    path: "{{ 'gate' | sparkrig.cluster.record_path }}"
    content: "{{ __fabric_gate_record | sparkrig.cluster.record_text }}"
  changed_when: false
  diff: false
