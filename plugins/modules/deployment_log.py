#!/usr/bin/python
DOCUMENTATION = r"""
module: deployment_log
short_description: Read what the deployments of a node have said
description:
  - Returns time, deployment and text for each line in C(lines).
  - Private to this collection's roles; its arguments may change.
options:
  names:
    description: The deployments. Empty means all.
    type: list
    elements: str
    default: []
  lines:
    description: How many of each one's last lines to read.
    type: int
    default: 100
  follow:
    description: The action plugin shows further lines as they come, and never returns.
    type: bool
    default: false
  cursors:
    description: The action plugin says here how far it has read.
    type: dict
    default: {}
author: The sparkrig maintainers
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.serving import engine_unit, journal

ARGUMENTS = {
    "names": {"type": "list", "elements": "str", "default": []},
    "lines": {"type": "int", "default": 100},
    "follow": {"type": "bool", "default": False},
    "cursors": {"type": "dict", "default": {}},
}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    params, installed, lines = module.params, engine_unit.installed_deployments(), []
    cursors = dict(params["cursors"])
    for name in (name for name in installed if name in (params["names"] or installed)):
        said, cursors[name] = journal.read(name, cursors.get(name, ""), params["lines"])
        lines += [[when, name, text] for when, text in said]
    module.exit_json(changed=False, lines=sorted(lines, key=lambda line: line[0]), cursors=cursors)


if __name__ == "__main__":
    main()
