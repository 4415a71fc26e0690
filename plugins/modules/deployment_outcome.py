#!/usr/bin/python
DOCUMENTATION = r"""
module: deployment_outcome
short_description: Show how a node's deployments started, and return the faults without failing
description:
  - Runs on the controller.
  - Private to this collection's roles; its arguments may change.
options:
  probes:
    description: What deployment_probe returned for each deployment.
    type: list
    elements: dict
  waived:
    description: The names of the findings that are waived.
    type: list
    elements: str
  failure:
    description: In place of O(probes), the result of a task that failed. It is empty if another node failed.
    type: dict
  node:
    description: The node of that result.
    type: str
author: The sparkrig maintainers
"""
