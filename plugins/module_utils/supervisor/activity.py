"""Signs that an engine is at work. Processor time is none: a rank that hangs in a collective spins."""

import contextlib
import os
import re
import signal
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import files
from ..command import run
from ..host import system, units
from ..serving import engine_unit
from ..serving.api import Api, ApiError

COMPILERS = frozenset(("cc1", "cc1plus", "cicc", "cudafe++", "nvcc", "nvlink", "ptxas"))
METRICS_SECONDS = 5
READING_BYTES = 2**26
SLOW_REPLY_MS = 1000
_FIGURES = ("bytes_sent", "bytes_received", "lastrcv", "lastsnd")
_STATUS = re.compile(r"\d+ \((.*)\) (.*)", re.DOTALL)


def _processes(deployment: str, programs: Collection[str] = ()) -> dict[int, int]:
    """The engine's processes, or those of these programs, each with the ticks for which it has run."""
    found = {}
    for pid in (path.name for path in Path("/proc").glob("[0-9]*")):
        status = _STATUS.match(files.read_text(Path("/proc", pid, "stat")))
        if (
            status
            and status[1] in (programs or [status[1]])
            and units.of_process(pid) == engine_unit.name_of(deployment)
        ):
            found[int(pid)] = sum(map(int, status[2].split()[11:13]))
    return found


def engine_processes(deployment: str, *, in_container: bool) -> list[int]:
    """Beside a container, the unit holds only the supervisor and its helpers."""
    own = files.read_text(Path("/proc/self/cgroup"))
    pids = (pid for pid in _processes(deployment) if pid != os.getpid())
    return [pid for pid in pids if not in_container or files.read_text(Path(f"/proc/{pid}/cgroup")) != own]


def kill(pids: Sequence[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def anonymous_bytes(pids: Sequence[int]) -> int:
    sizes = (system.parse_meminfo(files.read_text(Path(f"/proc/{pid}/status"))) for pid in pids)
    return 1024 * sum(own.get("RssAnon", 0) + own.get("RssShmem", 0) + own.get("VmSwap", 0) for own in sizes)


def compiler_work(deployment: str) -> int:
    """It changes while kernels are compiled, which a request of a new shape can set off at any time."""
    return sum(pid + ticks for pid, ticks in _processes(deployment, COMPILERS).items())


def reading(deployment: str) -> int:
    """It changes while an engine with no container reads or maps weights, and hardly ever with requests."""
    total = 0
    for folder in (Path("/proc", str(pid)) for pid in engine_processes(deployment, in_container=False)):
        read = re.findall(r"^(?:rchar|read_bytes): (\d+)", files.read_text(folder / "io"), re.MULTILINE)
        mapped = 1024 * system.parse_meminfo(files.read_text(folder / "status")).get("RssFile", 0)
        total += sum(int(size) // READING_BYTES for size in (*read, mapped))
    return total


def counters(port: int, names: Sequence[str]) -> list[str]:
    """Their lines of Prometheus text. Nothing unless all are there."""
    try:
        lines = Api(port, METRICS_SECONDS).text("/metrics").splitlines() if names else []
    except ApiError:
        return []
    found = [[line for line in lines if re.split("[{ ]", line)[0] == name] for name in names]
    return sorted(line for some in found for line in some) if all(found) else []


@dataclass(frozen=True)
class Client:
    sent: int = 0
    received: int = 0
    # Since it last sent something, and since it last got something.
    asked_ms: int = 0
    answered_ms: int = 0

    @property
    def is_waiting(self) -> bool:
        return bool(self.received) and (self.asked_ms < self.answered_ms or not self.sent)

    def was_served_since(self, before: "Client") -> bool:
        """With a reply that took a while. An engine that hangs still answers a poll at once."""
        was_due = self.received == before.received or before.asked_ms < before.answered_ms or not before.sent
        return was_due and before.asked_ms >= SLOW_REPLY_MS and self.sent > before.sent


def clients(port: int) -> dict[str, Client]:
    """By address and port. ss leaves out a figure that is 0."""
    options = ("--no-header", "--tcp", "--numeric", "--info", "--oneline", "state", "established")
    found = {}
    for line in run("ss", *options, f"sport = :{port}").stdout.splitlines():
        figures = dict(re.findall(r"(\w+):(\d+)", line))
        found[line.split()[3]] = Client(*(int(figures.get(key, 0)) for key in _FIGURES))
    return found
