"""Checks every role's variables up front. Ansible checks a role's only on reaching it, and ignores misspelt ones."""

from contextlib import suppress
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.findings import Finding, distinct, waive
from ..plugin_utils import node_variables, role_options, role_settings, run_scope, values
from ..plugin_utils.playbook import conclude


def _options_of(task_vars: dict[str, Any]) -> dict[str, Any]:
    if run_scope.applies_inventory(task_vars):
        return role_options.read()
    # `verify`, `models` and `down` need no Vault password for the gateway's keys, which the plan leaves out.
    planned = role_options.read(role_options.OF_THE_PLAN)
    own = role_options.read(["sparkrig", *run_scope.listed_roles(task_vars)])
    return {name: option for name, option in planned.items() if not option.get("no_log")} | own


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        options, found_by_node = _options_of(task_vars), dict[str, list[Finding]]()
        for node, variables, template in node_variables.of_the_play(task_vars, self._templar):
            found_by_node[node] = role_settings.problems(options, variables, template)
            found_by_node[node] += role_settings.misspelt(options, variables)
        found: list[Finding] = []
        for node, own in found_by_node.items():
            for one in own:
                is_everywhere = all(one in others for others in found_by_node.values())
                found.append(one if is_everywhere else {**one, "node": node})
        # The plan names waivers that cannot be read.
        with suppress(values.BadValueError):
            shared = role_settings.read(["sparkrig"], task_vars, self._templar.template)
            found = waive(found, values.words(shared["sparkrig_waived_findings"]))
        return conclude(task_vars, distinct(found))
