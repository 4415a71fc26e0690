#!/usr/bin/python
DOCUMENTATION = r"""
module: replica_turn
short_description: Decide what the next turn of a rolling change does
description:
  - Runs on the controller.
  - Private to this collection's roles; its arguments may change.
options:
  rounds:
    description: The work of all turns, by node.
    type: list
    elements: dict
    required: true
  number:
    description: The turn.
    type: int
    required: true
  failed:
    description: The deployments that have failed, and are changed no further.
    type: list
    elements: str
    required: true
author: The sparkrig maintainers
"""
