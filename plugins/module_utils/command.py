"""Runs a program with a time limit and never raises: a failure is evidence for a finding."""

import contextlib
import os
import subprocess
from dataclasses import dataclass

TIMED_OUT = 124
NOT_FOUND = 127


@dataclass(frozen=True)
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def complaint(self) -> str:
        return last_lines(self.stderr) or last_lines(self.stdout) or f"exit code {self.code}"


def last_lines(text: str, count: int = 3) -> str:
    return " / ".join([line.strip() for line in text.splitlines() if line.strip()][-count:])


def run(*argv: str, timeout: float = 30) -> Outcome:
    try:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            env={**os.environ, "LC_ALL": "C.UTF-8"},
        )
    except FileNotFoundError:
        return Outcome(NOT_FOUND, "", f"{argv[0]} is not installed")
    except OSError as error:
        return Outcome(NOT_FOUND, "", f"{argv[0]} could not be started: {error.strerror}")
    try:
        stdout, stderr = process.communicate(timeout=timeout)
    except subprocess.TimeoutExpired:
        process.kill()
        # A program that is stuck in a driver cannot be killed, and subprocess.run would wait for it.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=2)
        return Outcome(TIMED_OUT, "", f"{argv[0]} gave no result within {timeout:g} s")
    return Outcome(process.returncode, stdout, stderr)
