"""Reads a node's logs once, or shows them as they grow."""

import time
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils import day_to_day, values
from ..plugin_utils.playbook import PROGRESS

PAUSE_SECONDS = 1


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        args = dict(self._task.args)
        while True:
            result = dict(self._execute_module(module_args=args, task_vars=task_vars))
            if result.get("failed") or not values.flag(args.get("follow", False)):
                return result
            for line in day_to_day.log_lines({task_vars["inventory_hostname"]: result["lines"]}):
                Display().display(PROGRESS + day_to_day.describe_line(line))
            args["cursors"] = result["cursors"]
            time.sleep(PAUSE_SECONDS)
