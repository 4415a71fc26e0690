---
__fabric_gate_checks: ["{{ __fabric_gate_lock }}", "{{ __fabric_gate_gids }}", "{{ __fabric_gate_listeners }}", "{{ __fabric_gate_reach }}"]
__fabric_gate_rdma: ["{{ __fabric_gate_rdma_servers }}", "{{ __fabric_gate_rdma_clients }}", "{{ __fabric_gate_rdma_stops }}"]
__fabric_gate_tcp: ["{{ __fabric_gate_tcp_servers }}", "{{ __fabric_gate_tcp_clients }}", "{{ __fabric_gate_tcp_stops }}"]
__fabric_gate_tasks: "{{ __fabric_gate_checks + __fabric_gate_rdma + __fabric_gate_tcp if __fabric_gate.schedule else [] }}"
__fabric_gate_record: "{{ __fabric_gate | sparkrig.cluster.gate_record(__fabric_gate_tasks) }}"
__fabric_gate_outcome: "{{ __fabric_gate | sparkrig.cluster.gate_outcome(__fabric_gate_tasks) }}"
