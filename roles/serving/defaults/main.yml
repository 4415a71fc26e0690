---
# meta/argument_specs.yml describes each variable.
serving_answer_timeout: 300
serving_start_timeout: 2400
serving_drain_timeout: 300
serving_gate_seconds: 10
serving_only: []
serving_restart: false
serving_retry: false
serving_probe_interval: 30
serving_hang_timeout: 75
serving_busy_timeout: 1800
serving_peer_timeout: 10
serving_restart_budget: 5
serving_restart_delay: 30
serving_stable_after: 1800
serving_memory_floor_gib: 2
serving_allow_reboot: false
serving_memlock: -1
serving_encodings_url: https://openaipublic.blob.core.windows.net/encodings
serving_nccl_image: ""
serving_nccl_min_gbytes: 18
serving_nccl_ring_min_gbytes: 10
