"""The `sparkrig` command as a process of its own, which a test can kill."""

import json
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparkrig import gateway_access

from .machine import LabError

PATIENCE_SECONDS = 400


@dataclass(frozen=True)
class Kill:
    signal: signal.Signals
    after_seconds: float


@dataclass(frozen=True)
class Outcome:
    words: tuple[str, ...]
    exit_code: int
    seconds: float
    stdout: str
    stderr: str
    # Set only if the signal came before the command's end.
    kill: Kill | None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @property
    def result(self) -> Any:
        return json.loads(self.stdout)

    def named(self, severity: str = "fault") -> set[tuple[str, str]]:
        """Return the name and the node of each finding."""
        return {(found["name"], found["node"]) for found in self.result["findings"] if found["severity"] == severity}

    @property
    def problems(self) -> str:
        """The faults with their cures, and the errors."""
        try:
            result = self.result
        except ValueError:
            return (self.stdout + self.stderr)[-1500:].strip()
        faults = [found for found in result["findings"] if found["severity"] == "fault"]
        lines = [f"{found['name']} on {found['node']}: {found['measured']}. {found['cure']}" for found in faults]
        return "\n".join(lines + result["errors"])

    def __str__(self) -> str:
        killed = f", after {self.kill.signal.name}" if self.kill else ""
        summary = f"`sparkrig {' '.join(self.words)}` exited {self.exit_code} in {self.seconds:.0f} s{killed}"
        return summary if self.ok or self.kill else f"{summary}:\n{self.problems}"


@dataclass(frozen=True)
class Controller:
    """An inventory, with the keys that are kept beside it, and the variables for each command."""

    inventory: Path
    variables: Mapping[str, Any]

    def copy_to(self, folder: Path) -> "Controller":
        """Return a colleague's checkout of the same inventory. Like one from git, it has no keys."""
        shutil.copytree(self.inventory, folder, ignore=shutil.ignore_patterns(".sparkrig"))
        return Controller(folder, self.variables)

    def declaring(self, **variables: Any) -> "Controller":
        return Controller(self.inventory, {**self.variables, **variables})

    def key(self, name: str) -> str:
        return gateway_access.of_inventory(self.inventory, name)[1]

    def run(self, *words: str, kill: Kill | None = None) -> Outcome:
        argv = ["sparkrig", *words, "--json", f"--inventory={self.inventory}", "-e", json.dumps(self.variables)]
        began = time.monotonic()
        # With pipes, a playbook that outlives its command would keep this waiting.
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            # A test that runs in the background would hand down its deafness to SIGINT.
            heeding = ["env", "--default-signal=INT", *argv]
            process = subprocess.Popen(heeding, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
            if kill and _has_ended(process, kill.after_seconds):
                kill = None
            if kill:
                process.send_signal(kill.signal)
            if not _has_ended(process, PATIENCE_SECONDS):
                process.terminate()
                raise LabError(f"`sparkrig {' '.join(words)}` had not ended after {PATIENCE_SECONDS} s")
            stdout.seek(0)
            stderr.seek(0)
            return Outcome(words, process.returncode, time.monotonic() - began, stdout.read(), stderr.read(), kill)

    def must(self, *words: str) -> Outcome:
        if not (outcome := self.run(*words)).ok:
            raise LabError(str(outcome))
        return outcome


def _has_ended(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True
