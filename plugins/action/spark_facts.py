"""Runs the spark_facts module, and brackets it with the controller's clock."""

import time
from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        sent = time.time()
        result: dict[str, Any] = self._execute_module(task_vars=task_vars)
        if clock := result.get("ansible_facts", {}).get("spark", {}).get("clock"):
            clock["lead"] = [clock["finished"] - time.time(), clock["started"] - sent]
        return result
