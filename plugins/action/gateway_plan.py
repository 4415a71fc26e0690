"""Settles the gateway's place and keys, keeps them on the controller, and says what each node should have."""

from dataclasses import replace
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.findings import faults, finding
from ..module_utils.node_facts import NodeFacts
from ..plugin_utils.gateway import design, key_keeping, placement, work
from ..plugin_utils.gateway.keyring import Keyring
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude
from ..plugin_utils.values import BadValueError


def _old_ports(facts: NodeFacts, variables: Any) -> dict[str, int]:
    if "__serving_ports" in variables:
        return dict(plain(variables["__serving_ports"]))
    answered = [probed["item"]["item"]["name"] for probed in plain(variables.get("__serving_answers", []))]
    return placement.ports_in_use(facts, answered)


class ActionModule(ActionBase):
    _requires_connection = False

    def _decide(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        args = plain(self._task.args)
        plan, facts, in_play = args["plan"], args["facts"], plain(task_vars["ansible_play_batch"])
        # The plan lacks such a deployment, which would lose its route.
        if unread := [found for found in plan["findings"]["serving"] if found["name"] == "bad_deployment"]:
            return conclude(task_vars, unread)
        hosts = {node: plain(task_vars["hostvars"][node].get("ansible_host", node)) for node in facts}
        declared = plain(self._templar.template(task_vars["gateway_keys"]))
        designed, found = design.make(plan, facts, declared, hosts, args["sized"])
        if not plan["role_settings"]["gateway_enabled"]:
            return {"changed": False, "nodes": work.decide(plan, designed, in_play)}
        ring, node = Keyring.of(plan), designed.node
        old_ports = {one: _old_ports(facts[one], task_vars["hostvars"][one]) for one in facts}
        designed = replace(designed, old_ports=old_ports)
        notes = {"url": designed.url, "node": plan["nodes"][node]["machine"]["id"], "port": designed.port}
        if not (self._task.check_mode or faults(found)):
            book, unkept = key_keeping.for_a_run(ring, designed.keys, notes, for_page=args["for_page"])
            designed, found = replace(designed, keys=book), found + unkept
            if not book.admitted:
                found.append(finding("gateway_has_no_key", node, "none", "at least one"))
        found += key_keeping.revoked_though_declared(designed.keys)
        found += placement.behind_ufw(plan, facts, node, designed.port, designed.inner_port)
        way = key_keeping.entrance_of(ring, {**notes, "node": node}, designed.keys.admitted)
        return conclude(task_vars, found, gateway=way) | {
            "nodes": work.decide(plan, designed, in_play),
            "entrance": way,
        }

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        try:
            return self._decide(task_vars)
        except BadValueError as error:
            return conclude(task_vars, [finding("bad_setting", "", error.measured, error.expected, cure=error.cure)])
