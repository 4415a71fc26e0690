#!/usr/bin/python
DOCUMENTATION = r"""
module: plan
short_description: Make the plan from the inventory and every node's facts
description:
  - Runs on the controller. Fails if a cluster-wide setting cannot be used.
  - Private to this collection's roles; its arguments may change.
options:
  nodes:
    description: The whole group.
    type: list
    elements: str
    required: true
  settings:
    description: The cluster-wide variables, without their prefix.
    type: dict
    required: true
author: The sparkrig maintainers
"""
