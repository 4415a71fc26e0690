#!/usr/bin/python
DOCUMENTATION = r"""
module: node_job
short_description: Run long work as a service that outlives the controller
description:
  - Returns the job's result, with any faults in C(findings). For an offer it returns once that listens.
  - Private to this collection's roles; its arguments may change.
options:
  work:
    description: The job's order, which names the job and the node.
    type: dict
    required: true
  state:
    description: V(launched) only sets it going. A later V(started) with the same ticket in O(work) has its result.
    type: str
    default: started
    choices: [started, launched, stopped]
  secrets:
    description: One JSON text.
    type: str
  copy_secret:
    description: What an offer asks of its peer.
    type: str
  ticket:
    description: The action plugin names this run of the job here.
    type: str
    required: true
  program:
    description: The action plugin puts the node program here.
    type: str
    required: true
author: The sparkrig maintainers
"""

import base64
import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import jobs
from ..module_utils.findings import FindingError

ARGUMENTS = {
    "work": {"type": "dict", "required": True},
    "state": {"type": "str", "default": "started", "choices": ["started", "launched", "stopped"]},
    "secrets": {"type": "str", "no_log": True},
    "copy_secret": {"type": "str", "no_log": True},
    "ticket": {"type": "str", "required": True},
    # It is no secret, but the journal has no use for it.
    "program": {"type": "str", "required": True, "no_log": True},
}
REPORT_SECONDS = 10


def main() -> None:
    module = AnsibleModule(ARGUMENTS)
    params, work = module.params, module.params["work"]
    name = jobs.name_for(work["job"])
    known = {"node": work["node"], "findings": []}
    if params["state"] == "stopped":
        jobs.stop(name)
        module.exit_json(changed=False, **known)
    secrets = json.dumps(json.loads(params["secrets"] or "{}") | {"copy": params["copy_secret"] or ""})
    is_awaited = params["state"] == "started"
    program, wait = base64.b64decode(params["program"]), REPORT_SECONDS if is_awaited else 0
    try:
        # An offer that an interrupted run left may still be feeding its peer, and ends by itself.
        state = jobs.advance(name, params["ticket"], program, work, secrets, wait)
    except FindingError as error:
        state = {"result": {"findings": [error.finding]}}
    if not is_awaited:
        module.exit_json(changed=False, **known)
    if "result" in state or state.get("ready"):
        module.exit_json(**{"changed": False, **known, **state.get("result", {})})
    module.exit_json(changed=False, progress=state, **known)


if __name__ == "__main__":
    main()
