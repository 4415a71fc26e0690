#!/usr/bin/python
DOCUMENTATION = r"""
module: overview
short_description: Show what would run where
description:
  - Runs on the controller.
  - Private to this collection's roles; its arguments may change.
options:
  plan:
    description: The plan.
    type: dict
    required: true
  facts:
    description: Every node's.
    type: dict
    required: true
  provided:
    description: What the role models has worked out.
    type: dict
    required: true
  ollama:
    description: The settings of Ollama's role, and what it found on the nodes.
    type: dict
    required: true
  findings:
    description: Findings to report after the plan. A fault among them fails the task.
    type: list
    elements: dict
    required: true
author: The sparkrig maintainers
"""
