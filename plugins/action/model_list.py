"""Shows the models that the nodes have."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.models import upkeep
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        models = upkeep.listed(**plain(self._task.args))
        return conclude(task_vars or {}, [], upkeep.describe(models), models=models)
