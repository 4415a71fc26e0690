"""What an engine needs of its node just before it starts: its turn, memory and ports."""

import fcntl
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from .. import files
from ..command import run
from ..findings import Finding, finding
from ..host import network, system, units
from ..job_progress import size_text
from ..waiting import wait_until

START_LOCK = files.RUNTIME / "start.lock"
# The driver frees the memory of an engine that has just ended only after its process is gone.
FREEING_SECONDS = 30
DROP_CACHES = Path("/proc/sys/vm/drop_caches")


class Turn:
    """Engines size themselves by what is free, so one starts at a time. The lock ends with its process."""

    def __init__(self) -> None:
        self._file: IO[str] | None = None

    def take(self, name: str) -> str:
        """Returns who has it, or nothing if this one has it now."""
        if self._file:
            return ""
        files.make_folder(START_LOCK.parent, 0o700)
        file = START_LOCK.open("a")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return files.read_value(START_LOCK) or "another deployment"
        file.truncate(0)
        print(name, file=file, flush=True)
        self._file = file
        return ""

    def release(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


def available_bytes() -> int:
    return 1024 * system.read_memory()["MemAvailable"]


def drop_page_cache(node: str) -> list[Finding]:
    """CUDA does not reclaim the cache, and fails with memory to spare."""
    try:
        with DROP_CACHES.open("w") as switch:
            os.sync()
            switch.write("3")
    except OSError as error:
        return [finding("cache_not_dropped", node, f"{DROP_CACHES}: {error.strerror}", "root can write to it")]
    return []


def gpu_users() -> dict[str, int]:
    """Bytes by process id. A GB10 gives no total, but does give each process's share."""
    listed = run("nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits")
    rows = re.findall(r"^(\d+), *(\d*)", listed.stdout if listed.ok else "", re.MULTILINE)
    return {pid: int(mib or 0) * 2**20 for pid, mib in rows}


def describe_process(pid: str) -> str:
    program, unit = files.read_value(Path("/proc", pid, "comm")), units.of_process(pid)
    return f"{program} ({unit or f'process {pid}'})"


def _largest_holders() -> str:
    held = Counter(gpu_users())
    for status in Path("/proc").glob("[0-9]*/status"):
        held[status.parent.name] += 1024 * system.parse_meminfo(files.read_text(status)).get("RssAnon", 0)
    return ", ".join(f"{describe_process(pid)} {size_text(size)}" for pid, size in held.most_common(3))


def check_memory(node: str, name: str, needed: int, seconds: float = FREEING_SECONDS) -> list[Finding]:
    wait_until(lambda: available_bytes() >= needed, seconds, interval=1)
    if (available := available_bytes()) >= needed:
        return []
    measured = f"{size_text(available)} available; most is held by {_largest_holders()}"
    return [finding("memory_short", node, measured, f"{size_text(needed)} for {name}")]


def check_ports(node: str, name: str, ports: Sequence[int]) -> list[Finding]:
    holders = {s["port"]: network.describe_holder(s) for s in network.read_listeners() if s["port"] in ports}
    return [
        finding("port_taken", node, f"{holder} has port {port}", f"it is free for {name}")
        for port, holder in sorted(holders.items())
    ]
