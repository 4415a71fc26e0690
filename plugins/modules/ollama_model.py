#!/usr/bin/python
DOCUMENTATION = r"""
module: ollama_model
short_description: Have a deployment's Ollama serve its model
description:
  - Pulls or imports the model, names it after the deployment, bounds its context and loads it.
  - Private to this collection's roles; its arguments may change.
options:
  name:
    description: The deployment.
    type: str
    required: true
  port:
    description: Its port on loopback.
    type: int
    required: true
  source:
    description: A name to pull, or a path or Hugging Face model to import.
    type: str
    required: true
  revision:
    description: The revision that the deployment names.
    type: str
    default: ""
  store:
    description: Ollama's model folder.
    type: path
    required: true
  context:
    description: Tokens for each request. Defaults to 32768, or the model's maximum if that is less.
    type: int
  task:
    description: Defaults to what the model can do.
    type: str
    choices: [chat, embedding]
  gpu:
    description: Whether the model must land on the GPU.
    type: bool
    default: true
  reserve_gib:
    description: Memory that must be free beyond the weights before they are loaded.
    type: float
    default: 4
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
from ..module_utils.serving import ollama

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "name": {"type": "str", "required": True},
    "port": {"type": "int", "required": True},
    "source": {"type": "str", "required": True},
    "revision": {"type": "str", "default": ""},
    "store": {"type": "path", "required": True},
    "context": {"type": "int"},
    "task": {"type": "str", "choices": ["chat", "embedding"]},
    "gpu": {"type": "bool", "default": True},
    "reserve_gib": {"type": "float", "default": 4},
    "timeout": {"type": "int", "default": 900},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    params = module.params

    def work(node: str) -> ollama.Served:
        names = ("name", "port", "timeout", "source", "revision", "context", "task", "gpu", "reserve_gib")
        model = ollama.Model(node=node, store=Path(params["store"]), **{name: params[name] for name in names})
        return model.ensure(module.check_mode)

    run_and_report(module, work)


if __name__ == "__main__":
    main()
