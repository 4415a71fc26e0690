---
argument_specs:
  main:
    short_description: Serve deployments with TensorRT-LLM
    options:
      tensorrt_llm_image:
        description: The image of deployments that name none.
        type: str
        default: nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc13
