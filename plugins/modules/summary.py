#!/usr/bin/python
DOCUMENTATION = r"""
module: summary
short_description: Say what answered in this run, and how to reach it
description:
  - Runs on the controller, once, after the engines' roles.
  - Private to this collection's roles; its arguments may change.
author: The sparkrig maintainers
"""
