---
# meta/argument_specs.yml describes each variable.
tensorrt_llm_image: nvcr.io/nvidia/tensorrt-llm/release:1.3.0rc13
