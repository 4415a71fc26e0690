---
# meta/argument_specs.yml describes each variable.
nccl_extra_variables: {}
