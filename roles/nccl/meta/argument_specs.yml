---
argument_specs:
  main:
    short_description: NCCL, Gloo, UCX and MPI settings for each node
    options:
      nccl_extra_variables:
        description: More variables, or other values for the discovered ones. Every user of the node can read them.
        type: dict
        default: {}
