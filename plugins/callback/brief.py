"""Ansible's default output, without the tasks that had nothing to do, and with the warnings at the end."""

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show only changes, messages and failures, and end with the warnings
description:
  - Ansible's default output, without the tasks that changed nothing and have nothing to say.
  - The warnings of tasks follow the recap, each once.
  - With C(-v) it is Ansible's default output.
extends_documentation_fragment:
  - default_callback
  - result_format_callback
author: The sparkrig maintainers
"""

from typing import Any

from ansible.plugins.callback.default import CallbackModule as Default


class CallbackModule(Default):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "sparkrig.cluster.brief"

    def __init__(self) -> None:
        super().__init__()
        self._warnings: list[str] = []

    def _is_shown(self, result: Any) -> bool:
        """Keep the result's warnings for the end, and say whether the rest is worth a line."""
        if self._display.verbosity:
            return True
        self._warnings += result.result.pop("warnings", [])
        return bool(result.is_changed() or self._run_is_verbose(result))

    def v2_runner_on_ok(self, result: Any) -> None:
        if self._is_shown(result):
            super().v2_runner_on_ok(result)

    def v2_runner_item_on_ok(self, result: Any) -> None:
        if self._is_shown(result):
            super().v2_runner_item_on_ok(result)

    def v2_playbook_on_include(self, included_file: Any) -> None:
        if self._display.verbosity:
            super().v2_playbook_on_include(included_file)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        super().v2_playbook_on_stats(stats)
        # Ansible shows a warning only once, however often it is given.
        for warning in self._warnings:
            self._display.warning(warning)
