"""Skips the trip to the node where this run's facts show that a file is already as declared."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.managed_files import signature


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        signatures = (task_vars or {}).get("ansible_facts", {}).get("spark_files")
        if signatures is not None and not self._task.delegate_to and self._in_place(signatures):
            return {"changed": False}
        arguments = dict(self._task.args)
        if arguments.pop("secret", False):
            arguments["secret_content"] = arguments.pop("content")
        return dict(self._execute_module(module_args=arguments, task_vars=task_vars))

    def _in_place(self, signatures: dict[str, str]) -> bool:
        args = self._task.args
        if args.get("state") == "absent":
            return args["path"] not in signatures
        mode, owner = int(args.get("mode", "0644"), 8), args.get("owner", "root")
        wanted = signature(args["content"], block=bool(args.get("block")), mode=mode, owner=owner)
        return signatures.get(args["path"]) == wanted
