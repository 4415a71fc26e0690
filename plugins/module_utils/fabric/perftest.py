"""RDMA bandwidth, with perftest's ib_write_bw."""

import re
import statistics
from dataclasses import dataclass

from ..command import Outcome
from ..findings import FindingError, finding
from . import gids, ports
from .bandwidth import ALL_RAILS, NoResultError, Rail, Test

STUCK_GBITS = (8, 25)
# perftest's "MB/sec" means MiB/sec too.
GBITS_PER_UNIT = {"Gb/sec": 1.0, "MB/sec": 8 * 2**20 / 1e9, "MiB/sec": 8 * 2**20 / 1e9}
_HEADING = re.compile(r"BW\s+average\[(Gb/sec|MB/sec|MiB/sec)\]")
_ROW = re.compile(r"\s*(\d+)\s+\d+\s+[\d.]+\s+(\d+\.\d+)\s+\d+\.\d+(?:\s+[\d.]+)?\s*")


def parse_rows(output: str) -> list[float]:
    """The average of each result row of the largest message size, in Gb/s.

    The table is read because --out_json states no unit and is not always valid JSON.
    """
    rows: list[tuple[int, float]] = []
    factor = None
    for line in output.splitlines():
        if heading := _HEADING.search(line):
            factor = GBITS_PER_UNIT[heading[1]]
        elif factor and (row := _ROW.fullmatch(line)):
            rows.append((int(row[1]), float(row[2]) * factor))
    largest = max((size for size, _ in rows), default=0)
    return [gbits for size, gbits in rows if size == largest]


@dataclass(frozen=True, kw_only=True)
class IbWriteBw(Test):
    min_gbits: float = 90
    min_total_gbits: float | None = 175

    @property
    def tool(self) -> str:
        return "ib_write_bw"

    def _command(self, rail: Rail) -> list[str]:
        for port in ports.read():
            if gid := gids.select(port["gids"], rail.interface or port["interface"], rail.address):
                path = ["-d", port["device"], "-i", "1", "-x", str(gid["index"]), "-p", str(rail.port)]
                return [self.tool, *path, "-F", "--report_gbits", "-s", "1048576", "-q", "4", "-D", str(self.duration)]
        expected = f"a RoCE v2 entry for {rail.address}"
        raise FindingError(finding("gid_missing", self.node, "none in any GID table", expected, rail=rail.label))

    def server_command(self, rail: Rail) -> list[str]:
        return [*self._command(rail), "--bind_source_ip", rail.address]

    def client_command(self, rail: Rail) -> list[str]:
        return [*self._command(rail), rail.peer_address]

    def parse(self, output: str) -> float:
        # It can exit 0 without a row, as with a wrong GID index.
        if rows := parse_rows(output):
            return statistics.fmean(rows)
        raise NoResultError("no result row in its output")

    def server_not_ready(self, outcome: Outcome) -> bool:
        return "Couldn't connect to" in outcome.stderr

    def broke_off(self, outcome: Outcome) -> bool:
        return "Failed status" in outcome.stderr

    def name_of_slow(self, rail: str, gbits: float) -> str:
        if rail == ALL_RAILS:
            return "rdma_total_slow"
        return "rdma_13_gbits" if STUCK_GBITS[0] <= gbits <= STUCK_GBITS[1] < self.min_gbits else "rdma_slow"
