---
# Named to be read after vm.yml. One emulated processor runs Docker, two supervisors and two engines.
sparks:
  vars:
    gateway_enabled: false
    models_memory_share: 0.95
    serving_gate_seconds: 180
    serving_peer_timeout: 40
    serving_restart_delay: 5
    sparkrig_deployments:
      chat: {engine: ollama, model: "stand-in:1"}
      pair: {engine: vllm, model: /srv/own/first, layout: split, port: 8000, context: 1024, concurrency: 1}
