#!/usr/bin/python
DOCUMENTATION = r"""
module: peer_logins
short_description: Prove that accounts on this node can log in to its peers
description:
  - Private to this collection's roles; its arguments may change.
options:
  users:
    description: The accounts on this node.
    type: list
    elements: str
    required: true
  peers:
    description: The address of each peer, by name.
    type: dict
    required: true
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.accounts import check_login
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "users": {"type": "list", "elements": "str", "required": True},
    "peers": {"type": "dict", "required": True},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS)

    def work(node: str) -> dict[str, Any]:
        logins = [(user, *peer) for user in module.params["users"] for peer in module.params["peers"].items()]
        return {"findings": [found for login in logins for found in check_login(node, *login)]}

    run_and_report(module, work)


if __name__ == "__main__":
    main()
