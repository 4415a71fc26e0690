---
# Values for every cluster run from this checkout. Any inventory outranks them.
# The defaults live in the roles, and docs/variables.md lists them.

# base_os_headless: true
# base_os_gpu_clock_cap_mhz: 2200
