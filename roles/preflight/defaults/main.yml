---
# meta/argument_specs.yml describes each variable.
preflight_systems: [Ubuntu 24.04]
preflight_architectures: [aarch64]
preflight_driver_branch: 580
preflight_min_free_gib: 10
preflight_max_clock_skew: 5
