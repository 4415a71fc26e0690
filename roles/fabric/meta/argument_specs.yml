---
argument_specs:
  main:
    short_description: Address the rails between the nodes
    options:
      fabric_packages:
        description: The RDMA tools to install.
        type: list
        elements: str
        default: [rdma-core, ibverbs-utils, perftest]
      fabric_undo_after:
        description: Seconds after which a node undoes a network change that was not confirmed over a new SSH login.
        type: int
        default: 180
      fabric_nic_hotplug:
        description: >-
          False keeps the ConnectX-7 powered when it sees no cable, from the next boot and for about 18 W. True undoes
          that, and otherwise leaves the node as it is.
        type: bool
        default: true
