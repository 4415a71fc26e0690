---
argument_specs:
  main:
    short_description: Check that the models fit, then bring them and the images to the nodes
    options:
      models_store:
        description: Where weights are kept, on every node. It may be a mount that the nodes share.
        type: str
        default: /var/lib/sparkrig/models
      models_extra:
        description: Models to keep on the nodes without a deployment. Each is a name, or has `model`, `revision` and `nodes`.
        type: raw
        default: []
      models_search_paths:
        description: Further folders on the nodes in which weights may lie already.
        type: raw
        default: []
      models_update:
        description: Models and images to resolve anew, for one run.
        type: raw
        default: []
      models_verify:
        description: Hash the files of the inventory's models again, and replace what is damaged.
        type: bool
        default: false
      models_memory_share:
        description: The share of a node's memory that its deployments may take together.
        type: float
        default: 0.8
      models_hf_token:
        description: The token for gated and private models. Keep it in Vault or the environment.
        type: raw
        default: "{{ lookup('ansible.builtin.env', 'HF_TOKEN') }}"
      models_hf_endpoint:
        description: The Hub, or a mirror of it.
        type: str
        default: https://huggingface.co
      models_hf_client_version:
        description: The release of `huggingface_hub` that downloads.
        type: str
        default: 2.8.0
      models_environment:
        description: Variables for lookups, downloads and pip on the nodes, such as `https_proxy`.
        type: raw
        default: {}
      models_images:
        description: Container images to keep on every node.
        type: raw
        default: []
      models_registry_logins:
        description: For each registry, a `username` and a `password`. Keep them in Vault.
        type: raw
        default: {}
      models_port:
        description: The port on the rails from which a peer copies.
        type: int
        default: 18600
      models_lock_timeout:
        description: Seconds that a copy waits for a gate or another copy to leave the link.
        type: int
        default: 300
