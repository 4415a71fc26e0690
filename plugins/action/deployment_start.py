"""Shows the stages of a deployment's start until it ends."""

import time
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils.playbook import PROGRESS


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args, began, stage = self._task.args, time.monotonic(), ""

        def say(news: str) -> None:
            Display().display(f"{PROGRESS}{args['node']}: {args['name']}: {news} ({time.monotonic() - began:.0f} s)")

        while True:
            so_far = {"stage": stage, "waited": time.monotonic() - began}
            result = dict(self._execute_module(module_args={**args, **so_far}, task_vars=task_vars))
            if "stage" not in result:
                break
            say(stage := result["stage"])
        if "transport" in result:
            say("; ".join(["ready", *(f"{node} talks by {way}" for node, way in result["transport"].items())]))
        return result
