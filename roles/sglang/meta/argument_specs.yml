---
argument_specs:
  main:
    short_description: Serve deployments with SGLang
    options:
      sglang_image:
        description: The image of deployments that name none.
        type: str
        default: lmsysorg/sglang:v0.5.23
