#!/usr/bin/python
DOCUMENTATION = r"""
module: key_store
short_description: Read or change the digests of the gateway's keys on a node
description:
  - A change is merged with what the node holds, under a lock. On the gateway's node it takes effect at once.
  - Returns C(book), C(place), C(has_gateway), and the keys in force in C(admitted).
  - Private to this collection's playbooks; its arguments may change.
options:
  request:
    description: The change, as JSON. Without one the node is only read.
    type: str
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import key_store
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {**REPORTING_ARGUMENTS, "request": {"type": "str", "no_log": True}}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    request = json.loads(module.params["request"] or "{}")
    run_and_report(module, lambda node: key_store.apply(node, request, check=module.check_mode or not request))


if __name__ == "__main__":
    main()
