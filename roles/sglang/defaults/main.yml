---
# meta/argument_specs.yml describes each variable.
sglang_image: lmsysorg/sglang:v0.5.23
