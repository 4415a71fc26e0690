#!/usr/bin/python
DOCUMENTATION = r"""
module: ollama_model
short_description: Find which model each of a node's Ollama deployments is to serve
description:
  - A deployment that is serving takes its next model into the store, so that the restart is short.
  - Private to this collection's roles; its arguments may change.
options:
  deployments:
    description: The started ones on this node, as the plan has them.
    type: list
    elements: dict
    required: true
  store:
    description: Ollama's model folder.
    type: path
    required: true
  installation:
    description:
      - The release and the service account.
      - With it, the result's findings say what would keep the deployments from serving.
    type: dict
  gpu:
    description: Whether a loaded model must be on the GPU.
    type: bool
    default: true
  timeout:
    description: The longest silence to accept, in seconds.
    type: int
    default: 900
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report
from ..module_utils.serving import ollama_check, ollama_survey

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "deployments": {"type": "list", "elements": "dict", "required": True},
    "store": {"type": "path", "required": True},
    "installation": {"type": "dict"},
    "gpu": {"type": "bool", "default": True},
    "timeout": {"type": "int", "default": 900},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    params = module.params
    deployments, store = params["deployments"], Path(params["store"])

    def survey(node: str) -> dict[str, Any]:
        taken = ollama_survey.take(
            node, deployments, store, params["timeout"], gpu=params["gpu"], check=module.check_mode
        )
        if not params["installation"]:
            return dict(taken)
        return {**taken, **ollama_check.judge(node, deployments, store, params["installation"])}

    run_and_report(module, survey)


if __name__ == "__main__":
    main()
