#!/usr/bin/python
DOCUMENTATION = r"""
module: inventory_check
short_description: Refuse an inventory that is too large, or has an unsafe name or a misplaced variable
description:
  - Runs on the controller, before any node is asked.
  - Private to this collection's playbooks; its arguments may change.
options:
  group:
    description: The group that holds the nodes.
    type: str
    required: true
author: The sparkrig maintainers
"""
