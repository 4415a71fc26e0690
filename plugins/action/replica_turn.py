"""Decides what the next turn of a rolling change does."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.plain import plain
from ..plugin_utils.supervision import rollout


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args = plain(self._task.args)
        return {"changed": False, **rollout.turn(args["rounds"], args["number"], args["failed"])}
