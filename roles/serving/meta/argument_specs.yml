---
argument_specs:
  main:
    short_description: Remove undeclared deployments, make room, and hold the supervisors' settings
    options:
      serving_answer_timeout:
        description: Seconds to wait for a deployment's answer.
        type: int
        default: 300
      serving_start_timeout:
        description: Seconds for which an engine that loads or compiles may show no progress.
        type: int
        default: 2400
      serving_drain_timeout:
        description: Seconds for which a planned stop waits for running requests. 0 cuts them at once.
        type: int
        default: 300
      serving_gate_seconds:
        description: The most that the check of the link may take before a split starts.
        type: int
        default: 10
      serving_only:
        description: Change only these deployments. Empty means all.
        type: list
        elements: str
        default: []
      serving_restart:
        description: Restart the deployments even if nothing has changed.
        type: bool
        default: false
      serving_retry:
        description: Try settings again that have failed and been rolled back.
        type: bool
        default: false
      serving_probe_interval:
        description: Seconds between a supervisor's requests to its deployment.
        type: float
        default: 30
      serving_hang_timeout:
        description: Seconds with neither an answer nor progress after which a deployment is restarted.
        type: float
        default: 75
      serving_busy_timeout:
        description: The same for an engine with no counters, while other clients are connected.
        type: float
        default: 1800
      serving_peer_timeout:
        description: Seconds of silence after which a worker counts as lost.
        type: float
        default: 10
      serving_restart_budget:
        description: How many restarts in a row a deployment gets. Then it stays down.
        type: int
        default: 5
      serving_restart_delay:
        description: Seconds before the second of them, doubled for each one after; and between checks of a bad link.
        type: float
        default: 30
      serving_stable_after:
        description: Seconds of serving after which the budget is whole again.
        type: float
        default: 1800
      serving_memory_floor_gib:
        description: An engine is ended when its node has less memory available. 0 switches that off.
        type: float
        default: 2
      serving_allow_reboot:
        description: Let a split reboot its nodes, once, when it finds the link stuck near 13 Gb/s.
        type: bool
        default: false
      serving_memlock:
        description: The bytes that an engine may lock in memory, as RDMA needs it to. -1 is no limit.
        type: int
        default: -1
      serving_encodings_url:
        description: Where the vocabulary of gpt-oss lies. A file URL works too.
        type: str
        default: https://openaipublic.blob.core.windows.net/encodings
      serving_nccl_image:
        description: The image for `verify --nccl`. Empty takes a deployment's, or else vllm_image.
        type: str
        default: ""
      serving_nccl_min_gbytes:
        description: The least bus bandwidth of an all-reduce, in GB/s.
        type: float
        default: 18
      serving_nccl_ring_min_gbytes:
        description: The same on a ring of three.
        type: float
        default: 10
