"""Stops a run, before its first change, for whatever one of its roles would refuse later."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.findings import faults
from ..plugin_utils import early_checks, gate_records, node_variables, role_settings, run_scope, services
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        if not run_scope.applies_inventory(task_vars):
            return {"changed": False}
        plan, facts = plain(self._task.args["plan"]), plain(self._task.args["facts"])
        roles, foreseen = run_scope.reached_roles(task_vars), task_vars.get(run_scope.FORESEEN)
        if foreseen == "upgrade" and not (gate_records.newest(facts) or any(map(services.installed, facts.values()))):
            # An upgrade serves nothing on nodes that were never set up.
            roles = set()
        if foreseen in ("serve", "upgrade") and not any("gateway" in own["records"] for own in facts.values()):
            roles.discard("gateway")
        settings = {
            node: role_settings.read((), variables, template)
            for node, variables, template in node_variables.of_the_play(task_vars, self._templar)
        }
        keys = plain(self._templar.template(task_vars.get("gateway_keys", {})))
        found = early_checks.find(early_checks.Run(plan, facts, roles, settings, keys))
        # In a run that goes on, each role gives its own warnings. `plan` runs no such role.
        return conclude(task_vars, found if faults(found) or foreseen == "site" else [])
