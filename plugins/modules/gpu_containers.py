#!/usr/bin/python
DOCUMENTATION = r"""
module: gpu_containers
short_description: Keep the GPU in running containers when systemd reloads
description:
  - Adds the GPU devices that NVIDIA's hook gave a running container to systemd's list for that container.
  - Run it before a task that reloads systemd, as installing a package or enabling a unit does.
  - Private to this collection's roles; its arguments may change.
options:
  consent:
    description: Whether a container that cannot be protected is only a warning.
    type: bool
    default: false
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host import gpu_containers
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {**REPORTING_ARGUMENTS, "consent": {"type": "bool", "default": False}}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)

    def work(node: str) -> dict[str, Any]:
        if module.check_mode:
            scopes = list(gpu_containers.at_risk())
            return {"changed": bool(scopes), "protected": scopes}
        protection = gpu_containers.protect()
        return {
            "changed": bool(protection.protected),
            "protected": protection.protected,
            "findings": gpu_containers.judge(node, protection, consent=module.params["consent"]),
        }

    run_and_report(module, work)


if __name__ == "__main__":
    main()
