#!/usr/bin/python
DOCUMENTATION = r"""
module: spark_facts
short_description: Read a node's state in one go
description:
  - Sets the facts C(spark), C(spark_files) and C(spark_survey), from which the plan is made. Needs root.
  - Private to this collection's roles; its arguments may change.
options:
  service_user:
    description: The service account to look for.
    type: str
    required: true
  model_paths:
    description: Models to look for on the node.
    type: list
    elements: str
    default: []
author: The sparkrig maintainers
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import managed_files, node_facts
from ..module_utils.fabric import survey

ARGUMENTS = {
    "service_user": {"type": "str", "required": True},
    "model_paths": {"type": "list", "elements": "str", "default": []},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    if os.geteuid() != 0:
        module.fail_json(
            msg="sparkrig's roles need root. Set `become: true` on the play, and pass -K for the password."
        )
    try:
        node = node_facts.read(**module.params)
        last_survey = survey.remembered(node["network"]["interfaces"])
        facts = {"spark": node, "spark_files": managed_files.signatures(), "spark_survey": last_survey}
    except OSError as error:
        module.fail_json(msg=f"The node could not be read: {error}")
    module.exit_json(changed=False, ansible_facts=facts)


if __name__ == "__main__":
    main()
