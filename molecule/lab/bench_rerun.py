"""Times a no-change site.yml against a playbook that only gathers facts, on the same nodes with the same config."""

import json
import os
import re
import statistics
import time
from collections import Counter
from contextlib import nullcontext

from .machine import CHECKOUT, LabError, run, say
from .nodes import Lab
from .scenarios import PAIR

ROUNDS = 5
LIMIT = 10
BASELINE = "molecule/lab/gather_facts.yml"


def _play(lab: Lab, playbook: str, *options: str, **environment: str) -> str:
    command = ("ansible-playbook", playbook, f"--inventory={lab.inventory}", *options)
    return run(*command, cwd=CHECKOUT, env=os.environ | environment)


def _timed(lab: Lab, playbook: str) -> float:
    started = time.perf_counter()
    output = _play(lab, playbook)
    seconds = time.perf_counter() - started
    if re.search(r"changed=[1-9]", output):
        raise LabError(f"{playbook} changed something on a rerun:\n{output}")
    return seconds


def remote_tasks(verbose_output: str) -> dict[str, float]:
    """Modules sent to a node, by role. Ansible names each one at -vvv."""
    sent: Counter[str] = Counter()
    role = ""
    for line in verbose_output.splitlines():
        if task := re.match(r"TASK \[sparkrig\.cluster\.(\w+) :", line):
            role = task[1]
            sent[role] += 0
        elif line.startswith("Using module file"):
            sent[role] += 1
    return {role: count / len(PAIR) for role, count in sent.items()}


def main() -> None:
    lab = Lab("spark")
    with nullcontext() if lab.is_up() else lab.fresh():
        say("converging")
        _play(lab, "site.yml")
        tasks = remote_tasks(_play(lab, "site.yml", "-vvv", ANSIBLE_DISPLAY_SKIPPED_HOSTS="true"))
        say(f"timing {ROUNDS} alternating rounds")
        rounds = [(_timed(lab, BASELINE), _timed(lab, "site.yml")) for _ in range(ROUNDS)]
    baseline, rerun = (statistics.median(column) for column in zip(*rounds, strict=True))
    print("Remote tasks for each node:")
    for role, count in tasks.items():
        print(f"  {role:<12} {count:g}")
    figures = {"ratio": rerun / baseline, "rerun_seconds": rerun, "gather_facts_seconds": baseline}
    print(json.dumps({**{name: round(value, 2) for name, value in figures.items()}, "remote_tasks": tasks}))
    if rerun / baseline > LIMIT:
        raise LabError(f"the ratio is above {LIMIT}")
