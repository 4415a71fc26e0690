#!/usr/bin/python
DOCUMENTATION = r"""
module: client_view
short_description: Decide which node asks which replica, or judge the answers
description:
  - Runs on the controller.
  - Private to this collection's roles; its arguments may change.
options:
  results:
    description: By node, what deployment_control has read.
    type: dict
    required: true
  asked:
    description: By node, what deployment_control has asked. Without it, the questions are returned.
    type: dict
  nodes:
    description: All nodes of the cluster.
    type: list
    elements: str
author: The sparkrig maintainers
"""
