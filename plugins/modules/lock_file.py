#!/usr/bin/python
DOCUMENTATION = r"""
module: lock_file
short_description: Write what the plan has chosen to the lock file on the controller
description:
  - Private to this collection's roles; its arguments may change.
options:
  path:
    description: The file.
    type: path
    required: true
  content:
    description: Its text.
    type: str
    required: true
author: The sparkrig maintainers
"""
