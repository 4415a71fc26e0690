#!/usr/bin/python
DOCUMENTATION = r"""
module: gateway_keys
short_description: Prepare a change of the gateway's keys, or take in its outcome
description:
  - Runs on the controller, and keeps the keys there.
  - Private to this collection's playbooks; its arguments may change.
options:
  group:
    description: The group that holds the nodes.
    type: str
    required: true
  lock_file:
    description: Where the lock file is, if not beside the inventory.
    type: str
    required: true
  held:
    description: What the module key_store read on each node.
    type: dict
  add:
    description: The names of the keys to make.
    type: raw
  revoke:
    description: The names of the keys to revoke.
    type: raw
  node:
    description: To take in an outcome, the gateway's node.
    type: str
  outcome:
    description: What the module key_store returned there.
    type: dict
  copies:
    description: What it returned on the other nodes.
    type: dict
author: The sparkrig maintainers
"""
