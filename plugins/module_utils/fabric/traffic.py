"""What other programs are sending on the node's ports."""

import time
from pathlib import Path

from .. import files

NET = Path("/sys/class/net")


def _sent_bytes() -> dict[str, int]:
    def count(interface: Path) -> int:
        # A ConnectX leaves RDMA out of the interface's statistics, and counts it in words of four bytes.
        rdma = interface.glob("device/infiniband/*/ports/1/counters/port_xmit_data")
        words = sum(files.read_number(counter) or 0 for counter in rdma)
        return 4 * words + (files.read_number(interface / "statistics/tx_bytes") or 0)

    return {interface.name: count(interface) for interface in NET.glob("*") if interface.is_dir()}


class Meter:
    def __init__(self) -> None:
        self._started, self._before = time.monotonic(), _sent_bytes()

    def gbits(self) -> dict[str, float]:
        """Each interface's average since the meter was made."""
        now, seconds = _sent_bytes(), time.monotonic() - self._started
        return {name: max(0, sent - self._before.get(name, sent)) * 8 / seconds / 1e9 for name, sent in now.items()}


def on_same_pcie_link(interface: str) -> set[str]:
    """Each of a Spark's two links carries a rail of both cages."""

    def slot(name: str) -> str:
        return (NET / name / "device").resolve().name.rpartition(".")[0]

    return {interface} | {other.name for other in NET.glob("*") if slot(other.name) == slot(interface) != ""}


def competing(own: float, wire: float, rail_minimum: float, total_minimum: float | None) -> float:
    """What others take from a rail. Their traffic on its twin counts only once the wire is full."""
    if total_minimum is None:
        return own
    return own + max(0, wire - own - max(0, total_minimum - rail_minimum))


def is_busy(gbits: float, minimum: float) -> bool:
    """Healthy rails have read only 2% above the minimum, so this much can fail one."""
    return gbits > 0.02 * minimum > 0
