"""Runs a program with a time limit and never raises: a failure is evidence for a finding."""

import contextlib
import os
import signal
import subprocess
from dataclasses import dataclass

TIMED_OUT = 124
NOT_FOUND = 127
# A shell and Docker report a signal as this plus its number. Python reports it as a negative code.
SIGNAL_BASE = 128
_SIGNAL_MEANINGS = {
    "SIGILL": "an instruction that this processor lacks",
    "SIGABRT": "the program aborted itself",
    "SIGBUS": "a mapped file was cut short, or shared memory is full",
    "SIGKILL": "killed, often for lack of memory",
    "SIGSEGV": "a segmentation fault",
    "SIGTERM": "something asked it to stop",
}


def signal_of(code: int) -> str:
    """Returns the name of the signal that an exit code stands for, or nothing."""
    number = -code if code < 0 else code - SIGNAL_BASE
    return next((one.name for one in signal.Signals if one == number and one < 32), "")


def describe_exit(code: int) -> str:
    if not (name := signal_of(code)):
        return f"exit code {code}"
    named = f"signal {name} ({_SIGNAL_MEANINGS[name]})" if name in _SIGNAL_MEANINGS else f"signal {name}"
    return named if code < 0 else f"exit code {code}, which stands for {named}"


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
        said = last_lines(self.stderr) or last_lines(self.stdout)
        if said and signal_of(self.code):
            # The last words of a program that was killed do not say why it ended.
            return f"{said} / {describe_exit(self.code)}"
        return said or describe_exit(self.code)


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
