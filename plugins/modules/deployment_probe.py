#!/usr/bin/python
DOCUMENTATION = r"""
module: deployment_probe
short_description: Ask a deployment a real question
description:
  - Uses the OpenAI routes, so it suits every engine.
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
  task:
    description: What to ask for. Only Ollama can be left to say.
    type: str
    choices: [chat, embedding]
  prompt:
    description: The question.
    type: str
    required: true
  expect:
    description: Text that a sane answer holds, in any case.
    type: str
    required: true
  timeout:
    description: Seconds to wait.
    type: int
    default: 300
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report
from ..module_utils.serving import ollama, probe
from ..module_utils.serving.api import Api

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "name": {"type": "str", "required": True},
    "port": {"type": "int", "required": True},
    "task": {"type": "str", "choices": ["chat", "embedding"]},
    "prompt": {"type": "str", "required": True},
    "expect": {"type": "str", "required": True},
    "timeout": {"type": "int", "default": 300},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS)
    params = module.params
    api = Api(params["port"], params["timeout"])
    task = params["task"] or ollama.task_of(api, params["name"])
    asked = (params["name"], task, params["prompt"], params["expect"])
    run_and_report(module, lambda node: {**probe.ask(api, node, *asked), "task": task})


if __name__ == "__main__":
    main()
