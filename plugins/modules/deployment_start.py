#!/usr/bin/python
DOCUMENTATION = r"""
module: deployment_start
short_description: Follow a deployment's start on its head, until it is ready or has failed
description:
  - Private to this collection's roles; its arguments may change.
options:
  name:
    description: The deployment.
    type: str
    required: true
  stage:
    description: The action plugin names the stage that it has shown last here.
    type: str
    default: ""
  waited:
    description: And here, for how many seconds it has followed the start.
    type: float
    default: 0
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report
from ..module_utils.serving import starts

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "name": {"type": "str", "required": True},
    "stage": {"type": "str", "default": ""},
    "waited": {"type": "float", "default": 0},
}
REPORT_SECONDS = 30


def main() -> None:
    module = AnsibleModule(ARGUMENTS)
    params = module.params
    run_and_report(
        module,
        lambda node: starts.follow(node, params["name"], params["stage"], params["waited"], REPORT_SECONDS),
    )


if __name__ == "__main__":
    main()
