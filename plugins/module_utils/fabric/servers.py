"""Test servers that outlive the call that starts them, but never their time limit."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .. import files
from ..command import last_lines
from ..host import network
from ..waiting import wait_until

# perftest's server takes one client and exits, and a retry or the next sender needs another.
_RESPAWN = 'while :; do "$@"; sleep 0.1; done'
START_SECONDS = 10


class ServerError(Exception):
    pass


def _marker(address: str, port: int) -> str:
    return f"sparkrig-test-server@{address}:{port}"


def _process_groups(address: str, port: int) -> set[int]:
    """Ours are known by a marker among their arguments, which unlike a pid file cannot go stale."""
    marker = f"\0{_RESPAWN}\0{_marker(address, port)}\0"
    groups = set()
    for process in Path("/proc").glob("[0-9]*"):
        if marker in files.read_text(process / "cmdline"):
            with contextlib.suppress(ProcessLookupError):
                groups.add(os.getpgid(int(process.name)))
    return groups


def _listener(address: str, port: int) -> network.Socket | None:
    # Never found by connecting: the probe would be the server's one client.
    overlapping = (address, "0.0.0.0", "::", "*")
    return next((s for s in network.read_listeners() if s["port"] == port and s["address"] in overlapping), None)


def stop(address: str, port: int) -> None:
    groups = _process_groups(address, port)
    for group in groups:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
    if groups:
        wait_until(lambda: _listener(address, port) is None, 5)


def start(argv: Sequence[str], address: str, port: int, lifetime: int) -> None:
    stop(address, port)
    if holder := _listener(address, port):
        raise ServerError(f"port {port} is held by {network.describe_holder(holder)}")
    with tempfile.TemporaryFile("a+", errors="replace") as log:
        # timeout leads the new process group and kills all of it.
        subprocess.Popen(
            ["timeout", "--signal=KILL", str(lifetime), "sh", "-c", _RESPAWN, _marker(address, port), *argv],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd="/",
            start_new_session=True,
        )
        if not wait_until(lambda: _listener(address, port), START_SECONDS):
            stop(address, port)
            log.seek(0)
            raise ServerError(last_lines(log.read(), 2) or f"nothing listened on port {port} after {START_SECONDS} s")
