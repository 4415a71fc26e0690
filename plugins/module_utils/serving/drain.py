"""Lets a deployment finish its running requests before a planned stop."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .. import files
from ..command import run
from ..host import network, units
from ..waiting import wait_until
from . import engine_unit, fence, holdings

# The unit carries serving_drain_timeout in this variable, so that a change to it restarts nothing.
VARIABLE = "SPARKRIG_DRAIN_SECONDS"
DEFAULT_SECONDS = 300
POLL_SECONDS = 0.25
# For each deployment, how many connections its last drain left open.
LEFT_OPEN = files.RUNTIME / "drains"


def count_clients(name: str, port: int) -> int:
    """Count the connections to the engine, except those of the supervisor and the engine itself.

    The gateway makes one for each request. One that is silent counts too, since it may wait in the engine's queue.
    """
    options = ("--no-header", "--tcp", "--numeric", "--processes", "state", "established")
    lines = run("ss", *options, f"( sport = :{port} or dport = :{port} )").stdout.splitlines()
    peers, own = set(), set()
    for line, end in zip(lines, network.parse_sockets("\n".join(lines)), strict=True):
        local, peer = (re.sub(r"^\[::ffff:(.*)\]", r"\1", address) for address in line.split()[2:4])
        if end["port"] == port:
            peers.add(peer)
        elif end["unit"] == engine_unit.name_of(name):
            own.add(local)
    return len(peers - own)


def _served_ports(name: str) -> set[int]:
    """An interrupted change may have rewritten the spec, so the last good one's port is looked at too."""
    known = {holdings.port(name), *holdings.earlier_ports(name)}
    return {one["port"] for one in network.read_listeners() if one["unit"] == engine_unit.name_of(name)} & known


def _note_path(name: str) -> Path:
    return LEFT_OPEN / name


def drain(name: str, seconds: float) -> None:
    """The fence stays up, for whoever ends the engine to lift."""
    if holdings.role(name) == "worker" or not (ports := _served_ports(name)):
        return
    spec = holdings.running_spec(name)
    fence.put_up(name, ports, spec["service_user"] if spec else "root")

    def clients() -> int:
        return sum(count_clients(name, port) for port in ports)

    if running := clients():
        print(f"sparkrig: draining: waiting up to {seconds:g} s for {running} requests", flush=True)
    if not wait_until(lambda: not clients(), seconds, POLL_SECONDS) and (left := clients()):
        print(f"sparkrig: draining: {left} requests are cut after serving_drain_timeout, {seconds:g} s", flush=True)
        with contextlib.suppress(OSError):
            files.make_folder(files.RUNTIME, 0o700)
            files.write_atomically(_note_path(name), str(left))


def _limit_path(name: str) -> Path:
    return LEFT_OPEN / "limits" / name


@contextlib.contextmanager
def shortened(name: str, seconds: float) -> Iterator[None]:
    """Meanwhile, the unit drains for at most this long."""
    with contextlib.suppress(OSError):
        files.make_folder(files.RUNTIME, 0o700)
        files.write_atomically(_limit_path(name), str(seconds))
    try:
        yield
    finally:
        _limit_path(name).unlink(missing_ok=True)


def before_stop(name: str) -> None:
    """The unit's ExecStop. systemd runs it too when the supervisor has exited by itself, and then sets no MAINPID."""
    if os.environ.get("MAINPID"):
        limit = float(files.read_value(_limit_path(name)) or "inf")
        _limit_path(name).unlink(missing_ok=True)
        drain(name, min(limit, float(os.environ[VARIABLE])))


def seconds_of_unit(name: str) -> float | None:
    """Return for how long the unit drains as systemd has loaded it, or None if it does not."""
    environment = units.ask("show", "--property=Environment", engine_unit.name_of(name))
    match = re.search(rf"\b{VARIABLE}=([\d.]+)", environment)
    return float(match[1]) if match else None


def take_cut_count(name: str) -> int:
    """Return how many requests the last drain has cut, and forget it."""
    count = files.read_number(_note_path(name)) or 0
    _note_path(name).unlink(missing_ok=True)
    return count
