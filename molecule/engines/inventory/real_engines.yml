---
# Named to be read after lab.yml.
sparks:
  vars:
    sparkrig_deployments: {}
    # The engines are real, so they must be told that there is no GPU.
    sparkrig_gpu: false
    fabric_gate_duration: 1
