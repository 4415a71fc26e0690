#!/usr/bin/python
DOCUMENTATION = r"""
module: deployment_report
short_description: Show what the nodes have said of their deployments
description:
  - Runs on the controller. Fails on a name that no node has, and on a fault.
  - Private to this collection's roles; its arguments may change.
options:
  results:
    description: By node, what deployment_control or deployment_log returned.
    type: dict
    required: true
  names:
    description: The deployments that were asked for. Empty means all.
    type: raw
    required: true
  compare:
    description: Also name the deployments that do not run as sparkrig_deployments declares.
    type: bool
author: The sparkrig maintainers
"""
