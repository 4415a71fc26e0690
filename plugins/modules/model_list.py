#!/usr/bin/python
DOCUMENTATION = r"""
module: model_list
short_description: Show the models that the nodes have, and which deployments use them
description:
  - Private to this collection's roles; its arguments may change.
options:
  plan:
    description: The plan.
    type: dict
    required: true
  models:
    description: What M(sparkrig.cluster.model_store) has listed.
    type: list
    elements: dict
    required: true
  only:
    description: Show just these of the store.
    type: list
    elements: str
author: The sparkrig maintainers
"""
