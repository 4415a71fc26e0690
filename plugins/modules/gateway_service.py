#!/usr/bin/python
DOCUMENTATION = r"""
module: gateway_service
short_description: Run a node's share of the gateway with these settings and keys
description:
  - HAProxy checks the settings before they replace the ones on disk.
  - A process that runs other settings is reloaded, which drops no stream.
  - Private to this collection's roles; its arguments may change.
options:
  settings:
    description: The files of the gateway's folder by name, as JSON. A process that has none is stopped.
    type: str
    required: true
  certificate:
    description: The certificate with its private key.
    type: str
  key_request:
    description: What to merge with the keys that the node holds, as JSON.
    type: str
    required: true
  relays:
    description: The nodes whose relays must answer this one.
    type: list
    elements: str
    default: []
  rewritten:
    description: A unit file has changed.
    type: bool
    default: false
  drain_timeout:
    description: Seconds for which a gateway that is to stop may finish its requests.
    type: int
    default: 0
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import gateway, gateway_setup
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "settings": {"type": "str", "required": True, "no_log": True},
    "certificate": {"type": "str", "no_log": True},
    "key_request": {"type": "str", "required": True, "no_log": True},
    "relays": {"type": "list", "elements": "str", "default": []},
    "rewritten": {"type": "bool", "default": False},
    "drain_timeout": {"type": "int", "default": 0},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    given, check = module.params, module.check_mode
    settings, keys = json.loads(given["settings"]), json.loads(given["key_request"])
    if given["certificate"]:
        settings[gateway.CERTIFICATE.name] = given["certificate"]

    def work(node: str) -> dict[str, Any]:
        changed = gateway_setup.apply(
            node, settings, keys, rewritten=given["rewritten"], check=check, drain_seconds=given["drain_timeout"]
        )
        return {"changed": changed, "findings": [] if check else gateway_setup.unreached(node, given["relays"])}

    run_and_report(module, work)


if __name__ == "__main__":
    main()
