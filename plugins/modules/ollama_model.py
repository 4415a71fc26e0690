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

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report
from ..module_utils.serving import ollama_survey

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "deployments": {"type": "list", "elements": "dict", "required": True},
    "store": {"type": "path", "required": True},
    "gpu": {"type": "bool", "default": True},
    "timeout": {"type": "int", "default": 900},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    params = module.params
    asked = (params["deployments"], Path(params["store"]), params["timeout"])
    run_and_report(module, lambda node: ollama_survey.take(node, *asked, gpu=params["gpu"], check=module.check_mode))


if __name__ == "__main__":
    main()
