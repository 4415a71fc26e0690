---
# meta/argument_specs.yml describes each variable.
base_os_packages:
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
base_os_extra_packages: []
base_os_headless: false
base_os_hold_kernel_and_driver: false
base_os_gpu_clock_cap_mhz: 0
