---
argument_specs:
  main:
    short_description: One OpenAI-compatible endpoint, with keys, for all deployments
    options:
      gateway_enabled:
        description: Whether there is a gateway.
        type: bool
        default: true
      gateway_node:
        description: Where it runs. Empty means the first node by name, and it stays there.
        type: str
        default: ""
      gateway_port:
        description: Its port. 0 means 4000, or else the next free one, and it is kept.
        type: int
        default: 0
      gateway_address:
        description: The address that it listens on. Two colons mean every IPv4 and IPv6 address.
        type: str
        default: "0.0.0.0"
      gateway_host_name:
        description: The name by which clients reach it. Empty means the node's ansible_host.
        type: str
        default: ""
      gateway_keys:
        description: Keys of your own, by name, beside those of `sparkrig key`. Keep them in Vault.
        type: raw
        default: {}
        no_log: true
      gateway_native_apis:
        description: Deployments whose every route is open to holders of a key, under /native/NAME/.
        type: raw
        default: []
      gateway_tls_certificate:
        description: A PEM file on the controller. With it, the gateway speaks only HTTPS.
        type: str
        default: ""
      gateway_tls_key:
        description: Its private key, unless that is in the same file.
        type: str
        default: ""
      gateway_max_body_mib:
        description: The largest request.
        type: int
        default: 20
      gateway_connections:
        description: The most requests of up to 1 MiB at once. Further ones wait.
        type: int
        default: 128
      gateway_large_requests:
        description: The most requests of over 1 MiB at once. Further ones wait.
        type: int
        default: 6
      gateway_timeout:
        description: Seconds for which an engine or a client may be silent during a request.
        type: int
        default: 3600
