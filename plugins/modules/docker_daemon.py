#!/usr/bin/python
DOCUMENTATION = r"""
module: docker_daemon
short_description: Add settings to Docker's daemon.json and put them in force
description:
  - Keeps every key that the owner has set, and puts the old file back if Docker does not start.
  - Private to this collection's roles; its arguments may change.
options:
  log_options:
    description: The C(log-opts) to add where logs are unbounded.
    type: dict
    default: {}
  nvidia_runtime:
    description: Register the runtime named C(nvidia).
    type: bool
    default: false
  restart:
    description: Restart Docker even if the file needs no change.
    type: bool
    default: false
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

import json
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import docker_daemon
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "log_options": {"type": "dict", "default": {}},
    "nvidia_runtime": {"type": "bool", "default": False},
    "restart": {"type": "bool", "default": False},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    params = module.params

    def work(node: str) -> dict[str, Any]:
        # Docker takes only strings here.
        log_options = {key: str(value) for key, value in params["log_options"].items()}
        added = docker_daemon.configure(
            node,
            log_options,
            nvidia_runtime=params["nvidia_runtime"],
            restart=params["restart"],
            check=module.check_mode,
        )
        diff = {
            "after_header": f"added to {docker_daemon.CONFIG}",
            "before": "",
            "after": json.dumps(added, indent=2) + "\n",
        }
        return {"changed": bool(added) or params["restart"], "diff": diff}

    run_and_report(module, work)


if __name__ == "__main__":
    main()
