---
# `sparkrig init` writes sparks.yml beside this file. To do it by hand instead, follow the example.
sparks:
  hosts: {}

# sparks:
#   hosts:
#     spark-a:
#       ansible_host: spark-a.local
#     spark-b:
#       ansible_host: spark-b.local
#   vars:
#     ansible_user: me
#     sparkrig_deployments:
#       chat:
#         engine: ollama
#         model: gpt-oss:20b
