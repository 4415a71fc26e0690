---
argument_specs:
  main:
    short_description: Read every node and make the plan
    options:
      sparkrig_group:
        description: The inventory group that holds the nodes. For the playbooks, give another name with -e.
        type: str
        default: sparks
      sparkrig_deployments:
        description: >-
          What to serve, by the model name that clients send. While it is unset, a run that would remove deployments
          is refused; `{}` removes them all.
        type: raw
      sparkrig_transport:
        description: How nodes talk, roce or tcp. Choose tcp only for nodes without a QSFP cable.
        type: str
        default: roce
      sparkrig_gpu:
        description: Whether the nodes must have a working GPU.
        type: bool
        default: true
      sparkrig_take_over:
        description: >-
          Consent to changes that disturb what the owner runs, such as renumbering a rail or restarting Docker.
        type: bool
        default: false
      sparkrig_waived_findings:
        description: Names of findings that warn on every run instead of stopping it.
        type: raw
        default: []
      sparkrig_service_user:
        description: The system account for Ollama, LM Studio and the logins between nodes. Engines in containers run as root.
        type: str
        default: sparkrig
      sparkrig_rail_interfaces:
        description: >-
          A node's rails, in the same order on every node. Empty means the cabled RDMA ports. It may differ by host.
        type: raw
        default: []
      sparkrig_rail_subnets:
        description: >-
          A subnet for each rail. Empty keeps valid addressing, and otherwise takes free subnets from 192.168.100.0/24
          up.
        type: raw
        default: []
      sparkrig_rail_mtu:
        description: The rails' MTU.
        type: int
        default: 9000
      sparkrig_gid_index:
        description: Pins NCCL_IB_GID_INDEX, which the gate then verifies. Best left unset, since the index moves.
        type: raw
      sparkrig_lock_file:
        description: Where the lock file is on the controller. Empty means beside the inventory file that lists the nodes.
        type: str
        default: ""
      sparkrig_apt_lock_timeout:
        description: Seconds to wait while another program holds the dpkg lock.
        type: int
        default: 900
      sparkrig_run_lock_timeout:
        description: Seconds to wait while another run is changing the cluster.
        type: int
        default: 300
