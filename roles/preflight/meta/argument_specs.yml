---
argument_specs:
  main:
    short_description: Check the inventory and every node before anything changes
    options:
      preflight_systems:
        description: The accepted operating systems. DGX OS 7 is Ubuntu 24.04.
        type: list
        elements: str
        default: [Ubuntu 24.04]
      preflight_architectures:
        description: The accepted processor architectures.
        type: list
        elements: str
        default: [aarch64]
      preflight_driver_branch:
        description: The NVIDIA driver branch that every node must run.
        type: int
        default: 580
      preflight_min_free_gib:
        description: The least free disk space, in GiB.
        type: float
        default: 10
      preflight_max_clock_skew:
        description: The most that two nodes' clocks may differ, in seconds.
        type: float
        default: 5
