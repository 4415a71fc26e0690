"""TCP bandwidth, with iperf3."""

import json
import re
from dataclasses import dataclass

from ..command import Outcome
from .bandwidth import NoResultError, Rail, Test

GBITS_PER_UNIT = {"": 1e-9, "K": 1e-6, "M": 1e-3, "G": 1.0, "T": 1e3}
_RECEIVED = re.compile(r"^\s*\[\s*(SUM|\d+)\].*?([\d.]+)\s+([KMGT]?)bits/sec.*\breceiver\s*$", re.MULTILINE)
_NOT_READY = ("Connection refused", "Connection reset", "server is busy")


def _parse_json(output: str) -> float:
    try:
        result = json.JSONDecoder().raw_decode(output.lstrip())[0]
        if "error" in result:
            raise NoResultError(result["error"])
        return float(result["end"]["sum_received"]["bits_per_second"]) / 1e9
    except (ValueError, KeyError, TypeError):
        raise NoResultError("no total in its JSON") from None


def _parse_text(output: str) -> float:
    totals = _RECEIVED.findall(output.replace("\r", "\n"))
    summed = [total for total in totals if total[0] == "SUM"]
    if not summed and len(totals) != 1:
        raise NoResultError("no receiver total in its output")
    _, figure, unit = (summed or totals)[-1]
    return float(figure) * GBITS_PER_UNIT[unit]


@dataclass(frozen=True, kw_only=True)
class Iperf3(Test):
    min_gbits: float = 25
    streams: int = 8
    # Beside RDMA a low figure only warns: healthy links have read 19 Gb/s.
    advisory: bool = False

    @property
    def tool(self) -> str:
        return "iperf3"

    def server_command(self, rail: Rail) -> list[str]:
        return [self.tool, "--server", "--bind", rail.address, "--port", str(rail.port)]

    def client_command(self, rail: Rail) -> list[str]:
        path = ["--client", rail.peer_address, "--bind", rail.address, "--port", str(rail.port)]
        load = ["--parallel", str(self.streams), "--time", str(self.duration)]
        return [self.tool, *path, *load, "--connect-timeout", "5000", "--json"]

    def parse(self, output: str) -> float:
        return _parse_json(output) if output.lstrip().startswith("{") else _parse_text(output)

    def server_not_ready(self, outcome: Outcome) -> bool:
        return any(sign in outcome.stdout + outcome.stderr for sign in _NOT_READY)

    def name_of_slow(self, rail: str, gbits: float) -> str:
        return "tcp_slow_beside_rdma" if self.advisory else "tcp_slow"
