---
argument_specs:
  main:
    short_description: Tools, time sync, the service account and host options
    options:
      base_os_packages:
        description: The tools to install. Nothing is upgraded.
        type: list
        elements: str
        default:
          - git
          - curl
          - wget
          - htop
          - nvtop
          - net-tools
          - ethtool
          - iperf3
          - sysstat
          - rsync
          - python3-pip
          - python3-venv
          - build-essential
          - openssh-server
      base_os_extra_packages:
        description: More packages to install.
        type: list
        elements: str
        default: []
      base_os_headless:
        description: Boot without the desktop, from the next reboot, which frees memory for models.
        type: bool
        default: false
      base_os_hold_kernel_and_driver:
        description: Hold the kernel and driver packages at their versions, together.
        type: bool
        default: false
      base_os_gpu_clock_cap_mhz:
        description: >-
          Cap the GPU clock, now and at every boot; 0 for no cap. Owners use 2000 to 2200 against power-offs under
          load.
        type: int
        default: 0
