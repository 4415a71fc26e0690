"""What is left when the command is killed."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest


def processes_naming(text):
    listed = subprocess.check_output(["ps", "-Aww", "-o", "pid,args"], text=True)
    return [int(line.split()[0]) for line in listed.splitlines() if re.search(text, line)]


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return bool(condition())


@pytest.mark.parametrize("moment", ["starting", "in a task"])
def test_sigkill_of_the_command_ends_its_playbook_and_removes_its_variables(tmp_path, program, moment):
    # A login that hangs stands for any long task.
    program("ssh", f"touch {tmp_path}/logged-in; while :; do sleep 1; done")
    (tmp_path / "hosts.yml").write_text("sparks:\n  hosts:\n    a: {ansible_host: 127.0.0.1}\n")
    (temporary := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-c", "from sparkrig.cli import app; app()", "up", "-i", tmp_path / "hosts.yml"]
    ours = f"ansible-playbook.*{tmp_path}|{tmp_path}/bin/ssh"
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as sparkrig:
        try:
            if moment == "starting":
                assert wait_until(lambda: processes_naming(ours), 60)
            else:
                assert wait_until((tmp_path / "logged-in").exists, 60)

            sparkrig.kill()

            assert wait_until(lambda: not processes_naming(ours), 20)
            # Killed while it starts, Ansible may end before it has loaded the callback that removes them.
            if moment == "in a task":
                assert list(temporary.glob("sparkrig-*")) == []
        finally:
            sparkrig.kill()
            for pid in processes_naming(ours):
                os.kill(pid, signal.SIGKILL)
