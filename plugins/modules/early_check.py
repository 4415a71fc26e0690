#!/usr/bin/python
DOCUMENTATION = r"""
module: early_check
short_description: Refuse, before any change, what a role of this run would refuse later
description:
  - Runs on the controller.
  - Private to this collection's roles; its arguments may change.
options:
  plan:
    description: The plan.
    type: dict
    required: true
  facts:
    description: Every node's facts, by node.
    type: dict
    required: true
author: The sparkrig maintainers
"""
