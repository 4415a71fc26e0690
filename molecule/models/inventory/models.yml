---
sparks:
  vars:
    sparkrig_deployments: {}
    # The stand-in Hub listens on spark-a's loopback, so spark-b is a node with no way to it.
    models_hf_endpoint: http://127.0.0.1:8099
    models_hf_token: ""
    # The GPU is a stand-in and Ollama is real, so the model truly runs on the CPU.
    sparkrig_waived_findings: [model_on_cpu]
