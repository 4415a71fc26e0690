"""Takes the link's lock in the name of this run, and frees one that an interrupted run from this machine left."""

import hashlib
import os
import re
import socket
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils import files


def _name_of(pid: int) -> str:
    # Host names repeat.
    machine = hashlib.sha256(files.read_text(Path("/etc/machine-id")).encode() + bytes(Path.home())).hexdigest()
    return f"process {pid} on {socket.gethostname()} ({machine[:8]})"


def _has_ended(holder: str) -> bool:
    pid = re.match(r"process (\d+) ", holder)
    if not pid or holder != _name_of(int(pid[1])):
        return False
    try:
        os.kill(int(pid[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)

        def call(**changes: Any) -> dict[str, Any]:
            # Each task runs in a child of ansible-playbook.
            arguments = {**self._task.args, "holder": _name_of(os.getppid()), **changes}
            return dict(self._execute_module(module_args=arguments, task_vars=task_vars))

        result = call(wait=0)
        if not result.get("findings"):
            return result
        if _has_ended(result["holder"]):
            call(state="released", holder=result["holder"])
        return call()
