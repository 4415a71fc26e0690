---
__base_os_changes: >-
  {{ ansible_facts['spark'] | sparkrig.cluster.base_os_changes(
       inventory_hostname,
       packages=base_os_packages | sparkrig.cluster.words + base_os_extra_packages | sparkrig.cluster.words,
       headless=base_os_headless | bool,
       hold=base_os_hold_kernel_and_driver | bool) }}
__base_os_clock_unit: sparkrig-gpu-clock.service
