"""Checks every role's variables up front. Ansible checks a role's only on reaching it, and ignores misspelt ones."""

from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from ..module_utils.findings import finding
from ..plugin_utils import role_options, values
from ..plugin_utils.plain import plain


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        options = role_options.read()
        found = []
        for name, option in options.items():
            if name in task_vars and option["type"] != "raw":
                value = plain(self._templar.template(task_vars[name]))
                if ArgumentSpecValidator({name: option}).validate({name: value}).error_messages:
                    found.append(finding("bad_setting", "", f"{name}: {value!r}", f"a value of type {option['type']}"))
        prefixes = tuple({name.partition("_")[0] + "_" for name in options})
        for name in sorted(name for name in task_vars if name.startswith(prefixes) and name not in options):
            if hint := values.suggestion(name, options, cutoff=0.9):
                found.append(finding("unknown_variable", "", name, "a variable of a role", cure=hint))
        return {"changed": False, "findings": found}
