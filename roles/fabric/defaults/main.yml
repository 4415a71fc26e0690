---
# meta/argument_specs.yml describes each variable.
fabric_packages: [rdma-core, ibverbs-utils, perftest]
fabric_undo_after: 180
fabric_nic_hotplug: true
