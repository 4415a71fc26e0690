---
argument_specs:
  main:
    short_description: Serve deployments with vLLM
    options:
      vllm_image:
        description: The image of deployments that name none. NVIDIA's, such as nvcr.io/nvidia/vllm:26.05-py3, work too.
        type: str
        default: vllm/vllm-openai:v0.28.0
      vllm_ray_version:
        description: The Ray that is added to an image which has none, for deployments on Ray.
        type: str
        default: 2.61.0
