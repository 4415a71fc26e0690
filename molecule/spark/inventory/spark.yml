---
sparks:
  vars:
    # The GPU is a stand-in and Ollama is real, so the model truly runs on the CPU.
    sparkrig_waived_findings: [model_on_cpu]
