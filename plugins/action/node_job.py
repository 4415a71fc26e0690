"""Starts a job on a node, and shows its progress until it ends."""

import base64
import uuid
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils import job_progress
from ..plugin_utils import node_program
from ..plugin_utils.playbook import PROGRESS


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        program = base64.b64encode(node_program.pack()).decode()
        ticket = self._task.args["work"].get("ticket") or uuid.uuid4().hex
        arguments = {**self._task.args, "ticket": ticket, "program": program}
        while True:
            result = dict(self._execute_module(module_args=arguments, task_vars=task_vars))
            # With -vvv, it would show the whole program.
            result.pop("invocation", None)
            if "progress" not in result:
                return result
            Display().display(f"{PROGRESS}{result['node']}: {job_progress.describe(result['progress'])}")
