#!/usr/bin/python
DOCUMENTATION = r"""
module: link_lock
short_description: Take or release the lease that keeps two runs off the link
description:
  - Returns the holder, with the finding C(link_locked) if that is someone else.
  - Private to this collection's roles; its arguments may change.
options:
  state:
    description: The step.
    type: str
    required: true
    choices: [taken, released]
  node:
    description: The node's name in findings.
    type: str
  seconds:
    description: When the lease lapses.
    type: int
  wait:
    description: Seconds to wait for another holder.
    type: int
    default: 0
  holder:
    description: The action plugin names the running playbook here.
    type: str
author: The sparkrig maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.fabric import link_lock

ARGUMENTS = {
    "state": {"type": "str", "required": True, "choices": ["taken", "released"]},
    "node": {"type": "str"},
    "seconds": {"type": "int"},
    "wait": {"type": "int", "default": 0},
    "holder": {"type": "str"},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, required_if=[("state", "taken", ["node", "seconds"])])
    if module.params["state"] == "released":
        link_lock.release(module.params["holder"])
        module.exit_json(changed=False)
    attempt = link_lock.take(**{name: module.params[name] for name in ("node", "holder", "seconds", "wait")})
    module.exit_json(changed=False, **attempt)


if __name__ == "__main__":
    main()
