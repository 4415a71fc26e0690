"""Runs that are killed, and runs that meet."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab.checks import faults_of
from lab.faults import COPIES, SPLIT, until
from lab.scenarios import A, B

LEASE = "/run/sparkrig-run.lease"


def holder(rig):
    """Only one node has the lease, and which one follows from their MACs."""
    return "".join(host.run(f"cut -d'\"' -f2 {LEASE}").stdout.strip() for host in rig.hosts.values())


def is_alive(process):
    """A zombie has no command line."""
    try:
        return bool((process / "cmdline").read_bytes())
    except (FileNotFoundError, ProcessLookupError):
        return False


def marks(rig):
    """What each rank was started with."""
    read = "docker exec sparkrig-deployment-{} sh -c '. /run/sparkrig/environment; echo $MARK'"
    return {host.check_output(read.format(name)) for host in rig.hosts.values() for name in (SPLIT, COPIES)}


def marked(mark):
    return {name: {"env": {"MARK": mark}} for name in (SPLIT, COPIES)}


@pytest.mark.parametrize("task", ["Stop the workers of splits", "Write each rank's unit", "Wait for each deployment"])
def test_a_run_that_is_killed_is_finished_by_the_next(rig, declare, task):
    changed, seen = declare(marked(task), sparkrig_run_lock_timeout=0), set()

    def kill_there(step):
        if step.task == task and "Compare again" in seen and "killed" not in seen:
            seen.add("killed")
            pid = int(holder(rig).split()[1])
            assert b"ansible-playbook" in Path(f"/proc/{pid}/cmdline").read_bytes()
            os.kill(pid, signal.SIGKILL)
        seen.add(step.task)

    assert (changed.up(tags="vllm", on_progress=kill_there).ok, "killed" in seen) == (False, True)
    result = changed.up(tags="vllm")

    assert result.ok, result
    assert (marks(rig), rig.engine_processes()) == ({task}, {A: 2, B: 2})


def test_a_command_that_is_killed_leaves_no_playbook_and_no_lock(rig, admin):
    until(lambda: not holder(rig), lambda: holder(rig))
    command = ["sparkrig", "up", f"--inventory={admin.inventory}", "-e", json.dumps(admin.variables)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        playbook = Path("/proc", until(lambda: holder(rig), lambda: "it has the lock").split()[1])
        process.kill()

    until(lambda: not is_alive(playbook), lambda: "the playbook has ended", 10)
    admin.declaring(sparkrig_run_lock_timeout=5).must("up", "--tags=gateway")


def test_a_second_run_waits_for_the_first_and_reads_what_it_left(rig, declare):
    times = {"first": [], "second": []}

    def run(name):
        def note(step):
            if step.role == "serving":
                times[name].append(time.monotonic())

        return declare().up(tags="vllm", on_progress=note)

    until(lambda: not holder(rig), lambda: holder(rig))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(run, "first")
        named = until(lambda: holder(rig), lambda: "the first has it")
        second = pool.submit(run, "second")
        impatient = declare(sparkrig_run_lock_timeout=0).up(tags="vllm")

    assert (faults_of(impatient), impatient.findings[0]["measured"]) == ({("run_locked", "")}, named)
    assert (first.result().ok, second.result().ok, second.result().changed) == (True, True, {A: 0, B: 0})
    assert max(times["first"]) < min(times["second"])
    until(lambda: not holder(rig), lambda: holder(rig))
