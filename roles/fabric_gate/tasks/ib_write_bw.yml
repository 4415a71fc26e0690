---
- name: Run ib_write_bw
  run_once: true
  delegate_to: "{{ item.node }}"
  module_defaults:
    sparkrig.cluster.ib_write_bw:
      node: "{{ item.node }}"
      rails: "{{ item.arguments.rails }}"
      duration: "{{ fabric_gate_duration }}"
      fail_on_fault: false
  block:
    - name: Start the ib_write_bw servers
      sparkrig.cluster.ib_write_bw:
        mode: server
        lifetime: "{{ item.arguments.lifetime }}"
      loop: "{{ __fabric_gate.schedule.ib_write_bw.servers }}"
      loop_control:
        label: "{{ item.label }}"
      register: __fabric_gate_rdma_servers

    - name: Send with ib_write_bw
      sparkrig.cluster.ib_write_bw:
        mode: client
        peer: "{{ item.arguments.peer }}"
        min_gbits: "{{ item.arguments.min_gbits }}"
        min_total_gbits: "{{ item.arguments.min_total_gbits }}"
      loop: "{{ __fabric_gate.schedule.ib_write_bw.clients }}"
      loop_control:
        label: "{{ item.label }}"
      register: __fabric_gate_rdma_clients
      when: __fabric_gate_rdma_servers | sparkrig.cluster.gate_findings | length == 0
  always:
    - name: Stop the ib_write_bw servers
      sparkrig.cluster.ib_write_bw:
        mode: stop
      loop: "{{ __fabric_gate.schedule.ib_write_bw.stops }}"
      loop_control:
        label: "{{ item.label }}"
