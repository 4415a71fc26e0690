"""Writes the lock file. An inventory may be read-only, and the nodes remember the same things."""

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils import files
from ..module_utils.findings import finding
from ..plugin_utils.playbook import conclude


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        path, content = Path(self._task.args["path"]), self._task.args["content"]
        diff = {"before": files.read_text(path), "after": content, "after_header": str(path)}
        try:
            if not self._task.check_mode:
                files.write_atomically(path.resolve(), content)
        except OSError as error:
            unwritten = finding("lock_file_not_written", "", f"{path}: {error.strerror}", "it can be written")
            return conclude(task_vars or {}, [unwritten])
        return {"changed": True, "path": str(path), **({"diff": diff} if self._task.diff else {})}
