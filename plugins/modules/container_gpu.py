#!/usr/bin/python
DOCUMENTATION = r"""
module: container_gpu
short_description: Prove that a container sees the GPU
description:
  - Runs C(nvidia-smi) in a container started with C(--gpus all), pulling the image if need be.
  - Private to this collection's roles; its arguments may change.
options:
  image:
    description: Any glibc image; the toolkit supplies C(nvidia-smi).
    type: str
    required: true
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.findings import finding
from ..module_utils.host import docker
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {**REPORTING_ARGUMENTS, "image": {"type": "str", "required": True}}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)

    def work(node: str) -> dict[str, Any]:
        if module.check_mode:
            return {"findings": [finding("not_checked", node, "no container is started under --check", "a GPU test")]}
        gpus, findings = docker.check_gpu(node, module.params["image"])
        return {"gpus": gpus, "findings": findings}

    run_and_report(module, work)


if __name__ == "__main__":
    main()
