"""Says what answered in this run, and how to reach it."""

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils import endpoints
from ..plugin_utils.gateway import entrance
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        served, way = [], plain(task_vars.get("__gateway", {}).get("entrance"))
        requests = {}
        for node in sorted(task_vars["ansible_play_hosts"]):
            given = task_vars["hostvars"][node]
            connection = {name: plain(given[name]) for name in endpoints.CONNECTION_VARIABLES if given.get(name)}
            for probed in plain(given.get("__serving_answers", [])):
                deployment = probed["item"]["item"]["deployment"]
                if way:
                    asked = (deployment["name"], probed["task"], deployment["probe"]["prompt"])
                    requests[deployment["name"]] = entrance.curl(way, *asked)
                served.append(endpoints.endpoint(deployment, node, probed["task"], probed["answer"], connection))
        parts = (entrance.describe(way) if way else "", endpoints.describe(served, requests))
        text = "\n".join(filter(None, parts)) or (
            "No model was asked for an answer: that takes a started entry in sparkrig_deployments, "
            "and a run that includes its engine's role, without --check."
        )
        return conclude(task_vars, [], text, endpoints=served, requests=requests)
