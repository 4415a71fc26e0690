---
# meta/argument_specs.yml describes each variable.
serving_answer_timeout: 300
serving_start_timeout: 2400
serving_gate_seconds: 10
serving_only: []
serving_restart: false
serving_memlock: -1
serving_encodings_url: https://openaipublic.blob.core.windows.net/encodings
serving_nccl_image: ""
serving_nccl_min_gbytes: 18
serving_nccl_ring_min_gbytes: 10
