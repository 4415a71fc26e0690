#!/usr/bin/python
DOCUMENTATION = r"""
module: all_reduce
short_description: Run this node's rank of an all-reduce in an engine's image
description:
  - All nodes must run it at once. Returns the bus bandwidth in C(gbytes), and C(transport).
  - Private to this collection's roles; its arguments may change.
options:
  spec:
    description: What the plan says of this rank.
    type: dict
    required: true
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

import contextlib
import io
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report
from ..module_utils.supervisor import all_reduce

ARGUMENTS = {**REPORTING_ARGUMENTS, "spec": {"type": "dict", "required": True}}


def main() -> None:
    module = AnsibleModule(ARGUMENTS)

    def work(node: str) -> Mapping[str, Any]:
        # A rank prints its log, and a module's output is its result.
        with contextlib.redirect_stdout(io.StringIO()):
            return all_reduce.run(module.params["spec"])

    run_and_report(module, work)


if __name__ == "__main__":
    main()
