"""Refuses an inventory that is too large, or has a name that is not safe or a variable in the wrong place.

It refuses an empty --limit too.
"""

import os
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.findings import finding
from ..plugin_utils import inventory_files, inventory_limits, misplaced_variables, role_options
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        group = plain(self._task.args["group"])
        nodes, known = plain(task_vars["groups"].get(group, [])), list(role_options.read())
        found = list(inventory_limits.of_nodes(group, nodes))
        for node in nodes:
            found = found or list(inventory_limits.of_variables(task_vars["hostvars"].raw_get(node), known))
        # A list of hosts on the command line is a source too.
        for source in filter(os.path.exists, plain(task_vars.get("ansible_inventory_sources", []))):
            for path in inventory_files.own_files(Path(source)):
                found += misplaced_variables.find(path, known, task_vars)
        # As from a shell variable that is not set.
        if "ansible_limit" in task_vars and not task_vars["ansible_limit"].strip(", \t\n"):
            found.append(finding("limit_empty", "", "--limit with no name", "the names of nodes"))
        return conclude(task_vars, found)
