"""Shows the nodes' statuses or logs as one."""

from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.findings import distinct
from ..plugin_utils import day_to_day, holds, values
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude


class ActionModule(ActionBase):
    _requires_connection = False

    def _declared(self, task_vars: dict[str, Any]) -> Any:
        """Read only each deployment's state, so that a Vault value beside it needs no password."""
        declared = task_vars.get("sparkrig_deployments") or {}
        if isinstance(declared, Mapping):
            declared = {
                name: {"state": entry.get("state")} if isinstance(entry, Mapping) else entry
                for name, entry in declared.items()
            }
        return plain(self._templar.template(declared))

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        args = plain(self._task.args)
        results, only = dict(sorted(args["results"].items())), values.words(args["names"])
        if any("lines" in result for result in results.values()):
            lines = day_to_day.log_lines({node: result["lines"] for node, result in results.items()})
            return conclude(task_vars, [], "\n".join(map(day_to_day.describe_line, lines)), logs=lines)
        installed = sorted({name for result in results.values() for name in result["installed"]})
        declared = self._declared(task_vars) if args.get("compare") else None
        found = day_to_day.never_started(declared, installed, only)
        found = found or holds.unknown_names(only, installed, "on a node")
        if not any("deployments" in result for result in results.values()):
            return conclude(task_vars, found)
        statuses = sorted(
            (one for result in results.values() for one in result["deployments"]), key=lambda s: s["name"]
        )
        found += [one for status in statuses for one in status["findings"]]
        found += [one for result in results.values() for one in result["troubles"]]
        found += day_to_day.disagreements(declared, statuses)
        return conclude(task_vars, distinct(found), day_to_day.describe_statuses(statuses), deployments=statuses)
