---
# meta/argument_specs.yml describes each variable.
vllm_image: vllm/vllm-openai:v0.28.0
vllm_ray_version: 2.61.0
