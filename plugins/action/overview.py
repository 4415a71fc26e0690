"""Shows the plan."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.findings import finding
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude
from ..plugin_utils.supervision import overview
from ..plugin_utils.values import BadValueError


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        plan, facts, provided, ollama = (plain(self._task.args[key]) for key in ("plan", "facts", "provided", "ollama"))
        declared = plain(self._templar.template(task_vars["sparkrig_deployments"]))
        found = plain(self._task.args["findings"])
        try:
            planned = overview.make(plan, facts, provided, ollama, declared)
        except BadValueError as error:
            found.append(finding("bad_setting", "", error.measured, error.expected, cure=error.cure))
            return conclude(task_vars, found)
        text = overview.describe(planned, plan, facts, provided)
        return conclude(task_vars, found, text, plan=planned, overview=text)
