---
# What every lab node lacks: it is no Arm machine with DGX OS, and it may have no way to Ollama's releases.
sparks:
  vars:
    preflight_systems: [Debian 13, Ubuntu 24.04]
    preflight_architectures: [x86_64, aarch64]
    ollama_release_url: file:///srv/lab/ollama
    # A container cannot raise the limit of the machine that it runs on.
    serving_memlock: 65536
    sparkrig_deployments:
      chat:
        engine: ollama
        model: /srv/lab/models/SmolLM2-135M-Instruct
        # The nodes share a few cores, where threads that spin while they wait starve each other.
        env: {OMP_WAIT_POLICY: PASSIVE}
