---
argument_specs:
  main:
    short_description: Remove deployments that are no longer declared
    options:
      serving_answer_timeout:
        description: Seconds to wait for a deployment's answer.
        type: int
        default: 300
