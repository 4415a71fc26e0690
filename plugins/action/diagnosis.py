"""Gathers what the doctor has read of the nodes, and judges it."""

import getpass
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.fabric.bandwidth import describe_measurement
from ..module_utils.findings import Finding
from ..plugin_utils import role_options, role_settings, settings, values
from ..plugin_utils.doctor import bundle, configuration, diagnosis, rails
from ..plugin_utils.doctor.patients import Absence, Case, Node
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude
from ..plugin_utils.values import BadValueError


class ActionModule(ActionBase):
    _requires_connection = False

    def _case(self, task_vars: dict[str, Any]) -> tuple[Case, list[Finding]]:
        variables = role_settings.read(("sparkrig", "preflight", "fabric_gate"), task_vars, self._templar.template)
        given = {
            name: plain(self._templar.template(task_vars[name])) for name in settings.VARIABLES if name in task_vars
        }
        parsed, found = settings.parse({name.removeprefix(settings.PREFIX): value for name, value in given.items()})
        readings, admitted = plain(self._task.args["readings"]), {}
        for name in sorted(plain(task_vars["groups"][parsed.group])):
            own = task_vars["hostvars"][name]
            results = readings.get(name, [{"failed": True, "msg": "--limit leaves it out"}] * 3)
            interfaces = values.words(plain(own.get("sparkrig_rail_interfaces")))
            admitted[name] = diagnosis.admit(name, results, str(plain(own.get("ansible_host", name))), interfaces)
        nodes = [one for one in admitted.values() if isinstance(one, Node)]
        absent = {name: one for name, one in admitted.items() if isinstance(one, Absence)}
        case = Case(nodes, parsed, variables, absent, given.get("sparkrig_deployments"))
        found += role_settings.problems(
            role_options.read(("preflight", "fabric_gate")), task_vars, self._templar.template
        )
        return case, found + settings.misspelt(task_vars)

    def _write_bundle(self, path: Path, case: Case, made: diagnosis.Diagnosis, task_vars: dict[str, Any]) -> None:
        hostvars = task_vars["hostvars"]
        changed_settings = list(configuration.settings(task_vars, self._templar.template))
        users = (str(plain(hostvars[name].get("ansible_user", ""))) for name in (*case.facts, *case.absent))
        try:
            path.write_text(bundle.text_of(case, made, [getpass.getuser(), *users], changed_settings))
        except OSError as error:
            raise BadValueError(f"{path}: {error.strerror}", "a file that can be written") from None

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        variable, found = "sparkrig_rail_interfaces", list[Finding]()
        try:
            case, found = self._case(task_vars)
            variable = "doctor_measure"
            measure = values.flag(self._templar.template(task_vars.get(variable, True)))
            variable = "doctor_bundle"
            if place := plain(self._templar.template(task_vars.get(variable, ""))):
                bundle.check_place(place := Path(values.text(place)).expanduser().absolute())
            if "link_results" not in self._task.args:
                return {"changed": False, "schedule": rails.tests(case, rails.read(case), measure=measure)[0]}
            made = diagnosis.make(case, plain(self._task.args["link_results"]), measure=measure)
            made.findings.extend(found)
            if place:
                self._write_bundle(place, case, made, task_vars)
        except BadValueError as error:
            return conclude(task_vars, [*found, settings.bad_setting(variable, error)])
        lines = [made.overview, f"Link: {made.link}", *map(describe_measurement, made.measurements)]
        data = {key: value for key, value in asdict(made).items() if key != "findings"}
        return conclude(task_vars, made.findings, "\n".join(lines), **data)
