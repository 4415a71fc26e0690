---
# meta/argument_specs.yml describes each variable.
serving_answer_timeout: 300
