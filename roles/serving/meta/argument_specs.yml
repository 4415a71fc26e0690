---
argument_specs:
  main:
    short_description: Remove deployments that are no longer declared
    options:
      serving_answer_timeout:
        description: Seconds to wait for a deployment's answer.
        type: int
        default: 300
      serving_start_timeout:
        description: Seconds that an engine may take to load and compile, once it has its turn.
        type: int
        default: 2400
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
