"""Decides which node asks which replica, and then judges the answers."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils import client_view, role_settings
from ..plugin_utils.plain import plain


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args = plain(self._task.args)
        if "asked" not in args:
            return {
                "changed": False,
                "questions": client_view.questions_by_asker(client_view.readable(args["results"])),
            }
        enabled = role_settings.read(("gateway",), task_vars or {}, self._templar.template)["gateway_enabled"]
        judged = client_view.judge(args["results"], args["asked"], args["nodes"], gateway_enabled=enabled)
        return {"changed": False, "by_node": judged}
