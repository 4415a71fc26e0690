"""Shows how a node's deployments started, without ending the play."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.findings import describe_all, faults
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude
from ..plugin_utils.supervision import rollout


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args = plain(self._task.args)
        if "failure" in args:
            # The task that failed has shown it already.
            return {"changed": False, "faults": rollout.faults_of_step(args["node"], args["failure"])}
        outcome = rollout.judge(args["probes"], args["waived"])
        result = conclude(task_vars or {}, outcome["findings"])
        if result.pop("failed", False):
            # They are shown now too, in case a later role ends the run before they are reported.
            text = f"{describe_all(faults(outcome['findings']))}\nThe run goes on with the other deployments."
            result |= {"msg": text, "_ansible_verbose_always": True}
        return result | {"failed_names": outcome["failed"], "faults": faults(outcome["findings"])}
