"""Each node's variables, for an action that runs once and so is given only the first node's."""

from collections.abc import Iterator, Mapping
from typing import Any

from ansible.template import Templar

from . import role_options
from .role_settings import Template


def of_the_play(task_vars: Mapping[str, Any], templar: Templar) -> Iterator[tuple[str, Mapping[str, Any], Template]]:
    """Yield each node with its variables, not yet templated, and the function that templates them."""
    hostvars, first = task_vars["hostvars"], task_vars["inventory_hostname"]
    yield str(first), task_vars, templar.template
    first_own = hostvars.raw_get(first)
    # A host's own variables lack the roles' defaults and the play's variables.
    shared = {name: value for name, value in task_vars.items() if name not in first_own}
    # Where the play has overruled the inventory for the first node, it does so for all.
    overruled = {
        name: task_vars[name]
        for name in role_options.read()
        if name in first_own and first_own[name] is not task_vars[name]
    }
    for node in task_vars["ansible_play_batch"]:
        if node != first:
            variables = shared | hostvars.raw_get(node) | overruled
            yield str(node), variables, templar.copy_with_new_env(available_variables=variables).template
