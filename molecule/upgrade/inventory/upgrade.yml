---
# Named to be read after lab.yml. It is an inventory as the earlier release's docs describe it: keep it so.
sparks:
  vars:
    fabric_gate_duration: 1
    serving_gate_seconds: 30
    models_hf_endpoint: http://127.0.0.1:8099
    models_hf_token: ""
    # The GPU is a stand-in and Ollama is real, so the model truly runs on the CPU.
    sparkrig_waived_findings: [model_on_cpu]
    gateway_keys:
      declared: a-key-from-the-inventory
    sparkrig_deployments:
      # The model of the first preset.
      agent:
        engine: vllm
        model: nvidia/Qwen3.6-35B-A3B-NVFP4
        nodes: [spark-a]
      pair:
        engine: vllm
        model: lab/small
        layout: split
      chat:
        engine: ollama
        model: /srv/lab/models/SmolLM2-135M-Instruct
        nodes: [spark-b]
        context: 1024
        concurrency: 1
        env: {OMP_WAIT_POLICY: PASSIVE}
      # `sparkrig stop` holds this one.
      held:
        engine: vllm
        model: lab/small
        nodes: [spark-b]
      parked:
        engine: vllm
        model: lab/small
        nodes: [spark-a]
        state: stopped
