"""Runs a program with a time limit and never raises: a failure is evidence for a finding."""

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
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            env={**os.environ, "LC_ALL": "C.UTF-8"},
            check=False,
        )
    except FileNotFoundError:
        return Outcome(NOT_FOUND, "", f"{argv[0]} is not installed")
    except OSError as error:
        return Outcome(NOT_FOUND, "", f"{argv[0]} could not be started: {error.strerror}")
    except subprocess.TimeoutExpired:
        return Outcome(TIMED_OUT, "", f"{argv[0]} gave no result within {timeout:g} s")
    return Outcome(done.returncode, done.stdout, done.stderr)
