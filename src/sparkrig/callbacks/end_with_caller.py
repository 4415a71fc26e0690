"""Ends ansible-playbook when the program that started it is gone, even by SIGKILL.

ansible-runner runs it on a terminal of its own, which the kernel hangs up when that program ends. The runner has it
ignore the hangup, so it would go on changing the nodes and keep the run lock.
"""

import os
import shutil
import signal

from ansible.plugins.callback import CallbackBase

PATIENCE_SECONDS = 10


def _end(*_: object) -> None:
    # Nobody reads its output now, and a write that fails must not get in the way of its cleaning up.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    # It holds the run's variables and environment, and the caller can no longer remove it.
    shutil.rmtree(os.environ["SPARKRIG_RUN_FOLDER"], ignore_errors=True)
    # The alarm ends it if the interrupt does not.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(PATIENCE_SECONDS)
    # As on Ctrl-C, Ansible ends its workers and then itself.
    signal.raise_signal(signal.SIGINT)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "end_with_caller"
    CALLBACK_NEEDS_ENABLED = False

    def v2_playbook_on_start(self, playbook: object) -> None:
        signal.signal(signal.SIGHUP, _end)
        # The hangup may have come while Ansible was starting.
        if not os.isatty(1):
            _end()
