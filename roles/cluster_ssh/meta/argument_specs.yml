---
argument_specs:
  main:
    short_description: Keys and pinned host keys between the nodes
    options:
      cluster_ssh_login_user:
        description: Whether the login user, besides the service account, may log in from node to node.
        type: bool
        default: true
