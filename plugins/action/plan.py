"""Gathers the inventory and every node's facts, and makes the plan."""

from typing import Any

from ansible.plugins.action import ActionBase

# Ansible loads an action once, but a filter anew for each task and host, with no cached bytecode: 0.2 s each time.
from ..filter import decisions  # noqa: F401
from ..module_utils import records
from ..module_utils.findings import FindingError
from ..plugin_utils import deployments, half_rails, lock_file, role_options, role_settings, services, settings, values
from ..plugin_utils.plain import plain
from ..plugin_utils.plan import Host, make_plan
from ..plugin_utils.playbook import conclude

NCCL_EXTRA = "nccl_extra_variables"


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        raw = plain(self._task.args["settings"])
        nodes = plain(self._task.args["nodes"])
        if strangers := sorted(set(task_vars["ansible_play_hosts"]) - set(nodes)):
            cure = "Put the cluster's nodes in one group, and name it in sparkrig_group."
            error = values.BadValueError(f"{', '.join(strangers)} not in {raw['group']!r}", "the play's hosts", cure)
            return conclude(task_vars, [settings.bad_setting("sparkrig_group", error)])
        hostvars = {node: task_vars["hostvars"][node] for node in nodes}
        own = {
            node: {
                name.removeprefix(settings.PREFIX): plain(given[name]) for name in settings.VARIABLES if name in given
            }
            for node, given in hostvars.items()
        }
        parsed, found = settings.parse(raw)
        found += settings.misspelt({*task_vars, *(name for given in hostvars.values() for name in given)})
        found += settings.disagreements(own)
        # Role defaults and play variables are not among a host's own, and `raw` holds this host's.
        shared = [] if "rail_interfaces" in own.get(task_vars["inventory_hostname"], {}) else raw["rail_interfaces"]
        is_own = NCCL_EXTRA in hostvars[task_vars["inventory_hostname"]]
        shared_extra = None if is_own else self._templar.template(task_vars.get(NCCL_EXTRA, {}))
        hosts = {}
        for node in nodes:
            try:
                interfaces = values.words(own[node].get("rail_interfaces", shared))
                survey = plain(hostvars[node]["ansible_facts"].get("spark_survey"))
                extra = plain(hostvars[node].get(NCCL_EXTRA, shared_extra))
                hosts[node] = Host(plain(hostvars[node].get("ansible_host", node)), interfaces, survey, extra)
            except values.BadValueError as error:
                found.append(settings.bad_setting("sparkrig_rail_interfaces", error, node))
        sources = [plain(given["inventory_file"]) for given in hostvars.values() if given.get("inventory_file")]
        try:
            lock = lock_file.read(parsed.lock_file or lock_file.locate(sources, parsed.group))
        except FindingError as error:
            found.append(error.finding)
        facts = {node: plain(given["ansible_facts"]["spark"]) for node, given in hostvars.items()}
        found += [one for node in nodes for one in records.too_new(node, facts[node]["records"])]
        if found:
            return conclude(task_vars, found + deployments.parse(raw["deployments"], nodes)[1])
        chosen = role_settings.read(role_options.OF_THE_PLAN, task_vars, self._templar.template)
        chosen["ends_holds"] = bool(task_vars.get("__serving_ends_holds"))
        plan = make_plan(parsed, raw["deployments"], hosts, facts, lock, chosen)
        # In the plan, so that the roles stop for them in anyone's playbook.
        plan["findings"]["serving"] += services.undeclared(raw["deployments"], facts)
        plan["findings"]["rail_changes"] += half_rails.find(plan, facts, plain(task_vars["ansible_play_batch"]))
        return {"changed": False, "plan": plan}
