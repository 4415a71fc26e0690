#!/usr/bin/python
DOCUMENTATION = r"""
module: deployment_control
short_description: Read, start, hold, stop, release or forget the deployments of a node
description:
  - It needs no plan, so it works while the inventory is being edited or another node is down.
  - Returns all that are installed in C(installed). With O(state=listed) it returns their ports in C(ports).
  - With O(state=read) it returns how they are in C(deployments), what to ask them in C(questions),
    and findings on the gateway, the other units, the records and the disks in C(troubles).
  - Private to this collection's roles; its arguments may change.
options:
  names:
    description: The deployments. Empty means all.
    type: list
    elements: str
    default: []
  state:
    description: What to do. A deployment is held on all its nodes before it is stopped, and heads stop first.
    type: str
    required: true
    choices:
      [listed, read, asked, routed, started, held, heads_stopped, workers_stopped, released, retried, forgotten,
       repaired]
  replicas:
    description: With O(state=asked), the questions to ask. With O(state=routed), those that the gateway must reach.
    type: list
    elements: dict
    default: []
  timeout:
    description: Seconds to wait for an answer, or for the gateway.
    type: int
    default: 300
  drain_timeout:
    description: Seconds for which a stop waits for running requests. Without it, each unit's own value holds.
    type: int
  only_held:
    description: Stop only the deployments that are still held, since a start may have come in between.
    type: bool
    default: false
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import disks, gateway, gateway_port, key_store, own_units
from ..module_utils.host import gpu_containers
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report
from ..module_utils.serving import control, damage, engine_unit, holdings, last_good, questions, states, status

STATES = [
    "listed",
    "read",
    "asked",
    "routed",
    "started",
    "held",
    "heads_stopped",
    "workers_stopped",
    "released",
    "retried",
    "forgotten",
    "repaired",
]
ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "names": {"type": "list", "elements": "str", "default": []},
    "state": {"type": "str", "required": True, "choices": STATES},
    "replicas": {"type": "list", "elements": "dict", "default": []},
    "timeout": {"type": "int", "default": 300},
    "drain_timeout": {"type": "int"},
    "only_held": {"type": "bool", "default": False},
}


def _read(node: str, names: list[str], seconds: float) -> dict[str, Any]:
    statuses = [status.read(node, name, seconds) for name in names]
    ready = [one["name"] for one in statuses if one["state"] == "ready" and one["role"] != "worker"]
    return {
        "deployments": statuses,
        "members": {name: member for name in names if (member := status.member(name))},
        "questions": [questions.for_deployment(node, name, seconds) for name in ready],
        "has_gateway": gateway.is_here(),
        "gateway_takes_questions": questions.gateway_takes_questions(),
        "troubles": own_units.troubles(node)
        + gateway_port.troubles(node)
        + key_store.troubles(node)
        + damage.of_node(node)
        + disks.nearly_full(node),
    }


def _stop(node: str, names: list[str], params: dict[str, Any], *, check: bool) -> dict[str, Any]:
    due = [name for name in names if (holdings.role(name) == "worker") == (params["state"] == "workers_stopped")]
    if params["only_held"] and not check:
        due = list(filter(states.is_held, due))
    changed = any(map(control.is_running, due))
    return {"changed": changed, "findings": [] if check else control.stop_all(node, due, params["drain_timeout"])}


def _change(node: str, state: str, names: list[str]) -> dict[str, Any]:
    if state == "repaired":
        found = damage.set_aside(node)
        return {"changed": bool(found), "findings": found}
    if state == "started":
        return {"changed": True, "findings": control.start(node, names)}
    if state == "held":
        # Disabling a unit reloads systemd. A stop is never refused, so a failure is only a warning.
        found = gpu_containers.judge(node, gpu_containers.protect(), consent=True) if names else []
        return {"changed": True in [control.hold(node, name) for name in names], "findings": found}
    change = {"released": control.release, "retried": last_good.withdraw_rejection, "forgotten": control.forget}[state]
    return {"changed": True in [change(name) for name in names]}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    state, installed = module.params["state"], sorted(engine_unit.installed_deployments())
    names = [name for name in installed if name in (module.params["names"] or installed)]
    replicas, seconds = module.params["replicas"], module.params["timeout"]

    def work(node: str) -> dict[str, Any]:
        if state == "listed":
            return {"ports": {name: port for name in names if (port := holdings.port(name))}}
        if state == "read":
            return _read(node, names, seconds)
        if state == "asked":
            return {"replies": questions.ask_all(node, replicas, seconds)}
        if state == "routed":
            return {"findings": questions.unrouted(replicas, seconds)}
        if state.endswith("_stopped"):
            return _stop(node, names, module.params, check=module.check_mode)
        return {} if module.check_mode else _change(node, state, names)

    run_and_report(module, lambda node: {"installed": installed, **work(node)})


if __name__ == "__main__":
    main()
