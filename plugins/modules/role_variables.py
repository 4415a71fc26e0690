#!/usr/bin/python
DOCUMENTATION = r"""
module: role_variables
short_description: Check the variables of all roles at once
description:
  - Runs on the controller, and fails on a variable that cannot be read, has the wrong type or is misspelt.
  - Private to this collection's roles; its arguments may change.
author: The sparkrig maintainers
"""
