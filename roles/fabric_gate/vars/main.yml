---
__fabric_gate_outcome: "{{ __fabric_gate | sparkrig.cluster.gate_outcome(__fabric_gate_record | default(none)) }}"
