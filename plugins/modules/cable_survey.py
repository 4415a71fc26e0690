#!/usr/bin/python
DOCUMENTATION = r"""
module: cable_survey
short_description: Find out which port is cabled to which
description:
  - V(started) has the node announce its ports and listen. V(finished), once all nodes have started, sets the fact
    C(spark_survey) to what it heard. It changes no setting, so it runs in check mode too.
  - Private to this collection's roles; its arguments may change.
options:
  state:
    description: The step.
    type: str
    required: true
    choices: [started, finished]
  node:
    description: The name to announce.
    type: str
  interfaces:
    description: The ports.
    type: list
    elements: str
  token:
    description: Tells this survey's frames from any other's.
    type: str
    required: true
  lifetime:
    description: Seconds after which the node stops by itself.
    type: int
author: The sparkrig maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.fabric import survey

START_ARGUMENTS = {
    "node": {"type": "str"},
    "interfaces": {"type": "list", "elements": "str"},
    "token": {"type": "str", "required": True, "no_log": False},
    "lifetime": {"type": "int"},
}
ARGUMENTS = {"state": {"type": "str", "required": True, "choices": ["started", "finished"]}, **START_ARGUMENTS}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, required_if=[("state", "started", [*START_ARGUMENTS])], supports_check_mode=True)
    if module.params["state"] == "finished":
        heard = survey.finish(module.params["token"], remember=not module.check_mode)
        module.exit_json(changed=False, ansible_facts={"spark_survey": heard})
    try:
        survey.start(**{name: module.params[name] for name in START_ARGUMENTS})
    except (OSError, KeyError) as error:
        module.fail_json(msg=f"A port could not be opened to follow its cable: {error}. Is the cable firmly in?")
    module.exit_json(changed=False)


if __name__ == "__main__":
    main()
