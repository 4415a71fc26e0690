"""Times site.yml on 2 and on 8 nodes on a switch, with one split across all of them behind the gateway."""

import json
import statistics

from .bench_rerun import SITE, declare_split, timed
from .machine import LabError, say
from .nodes import Lab
from .scenarios import SCALES

ROUNDS = 3
# The stand-ins of all ranks measure the link at once, on the same few cores.
SETTINGS = {"serving_gate_seconds": 60, "fabric_gate_tcp_warn_gbits": 0.5}


def _seconds(name: str) -> dict[str, float]:
    with Lab(name).fresh() as lab:
        declare_split(lab, **SETTINGS)
        say(f"converging {len(lab.nodes)} nodes")
        first = timed(lab, *SITE, may_change=True)
        reruns = [timed(lab, *SITE) for _ in range(ROUNDS)]
    return {"first_converge": round(first, 1), "rerun": round(statistics.median(reruns), 1)}


def main() -> None:
    seconds = {len(scenario.nodes): _seconds(scenario.name) for scenario in SCALES}
    few, many = sorted(seconds)
    ratios = {run: round(seconds[many][run] / many / (seconds[few][run] / few), 2) for run in seconds[few]}
    print(json.dumps({"ratio": max(ratios.values()), "ratios": ratios, "seconds": seconds}))
    if max(ratios.values()) > 1:
        raise LabError(f"a node costs more among {many} than among {few}")
