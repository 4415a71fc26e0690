"""Times site.yml and `sparkrig status` against a playbook that only gathers facts, with a split behind the gateway."""

import json
import os
import re
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import yaml

from .faults import DEPLOYMENTS, SPLIT, Rig
from .machine import CHECKOUT, LabError, run, say
from .nodes import Lab
from .scenarios import PAIR
from .standins import fake_model

ROUNDS = 5
SITE = ("ansible-playbook", "site.yml")
COMMANDS = {
    "gather_facts": ("ansible-playbook", "molecule/lab/gather_facts.yml"),
    "rerun": SITE,
    "one_role": (*SITE, "--tags=nccl"),
    "status": ("sparkrig", "status"),
}
LIMITS = {"rerun": 10, "status": 2}


def _output(lab: Lab, *command: str, **environment: str) -> str:
    return run(*command, f"--inventory={lab.inventory}", cwd=CHECKOUT, env=os.environ | environment)


def timed(lab: Lab, *command: str, may_change: bool = False) -> float:
    started = time.perf_counter()
    output = _output(lab, *command)
    seconds = time.perf_counter() - started
    if not may_change and re.search(r"changed=[1-9]", output):
        raise LabError(f"{' '.join(command)} changed something on a rerun:\n{output}")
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


def declare_split(lab: Lab, **settings: object) -> None:
    Rig(lab).equip()
    variables = {"sparkrig_deployments": {SPLIT: DEPLOYMENTS[SPLIT]}, **settings}
    (lab.inventory / "split.yml").write_text(yaml.safe_dump({"sparks": {"vars": variables}}))


def _without_nodes() -> dict[str, float]:
    def seconds(*words: str) -> float:
        started = time.perf_counter()
        run("sparkrig", *words)
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as folder:
        commands = {"help": ("--help",), "fit": ("fit", str(fake_model.make(Path(folder, "model"), 4, 2**20)))}
        return {name: statistics.median(seconds(*words) for _ in range(ROUNDS)) for name, words in commands.items()}


def measure(lab: Lab) -> dict[str, float]:
    say(f"timing {ROUNDS} alternating rounds")
    rounds = [{name: timed(lab, *command) for name, command in COMMANDS.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(one[name] for one in rounds) for name in COMMANDS}


def main() -> None:
    with Lab("faults").fresh() as lab:
        declare_split(lab)
        say("converging")
        first = timed(lab, *SITE, may_change=True)
        tasks = remote_tasks(_output(lab, *SITE, "-vvv", ANSIBLE_DISPLAY_SKIPPED_HOSTS="true"))
        seconds = {"first_converge": first} | measure(lab) | _without_nodes()
    ratios = {name: taken / seconds["gather_facts"] for name, taken in seconds.items()}
    print("Remote tasks for each node:")
    for role, count in tasks.items():
        print(f"  {role:<12} {count:g}")
    figures = {f"{name}_seconds": taken for name, taken in seconds.items()}
    figures |= {"ratio": ratios["rerun"], "status_ratio": ratios["status"]}
    print(json.dumps({**{name: round(value, 2) for name, value in figures.items()}, "remote_tasks": tasks}))
    if over := [f"{name} is above {limit}" for name, limit in LIMITS.items() if ratios[name] > limit]:
        raise LabError(f"the ratio of {', and of '.join(over)}")
