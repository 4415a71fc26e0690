"""Times the gate at its default settings: a pair with one cable and with two, and four nodes on a switch."""

import json
import time
from contextlib import nullcontext
from itertools import pairwise

from sparkrig import Cluster

from .machine import LabError, say
from .nodes import Lab
from .recabling import start_afresh
from .scenarios import CABLING, A, B, Wire, cable

PAIR_LIMIT_SECONDS = 45
# Twice the nodes may take twice the time, and a tenth more for noise.
RATIO_LIMIT = 2.2


def _timed(lab: Lab, group: str, wires: tuple[Wire, ...]) -> tuple[float, float]:
    """The seconds spent in the tasks that send, Ansible's own share included, and those of the whole gate."""
    start_afresh(lab, wires)
    cluster = Cluster(lab.inventory, variables={"sparkrig_group": group})
    starts: list[tuple[str, float]] = []
    results = [
        cluster.up(tags=["fabric", "fabric_gate"]),
        cluster.verify(on_progress=lambda step: starts.append((step.task, time.perf_counter()))),
    ]
    if not all(result.ok for result in results):
        raise LabError(f"the gate failed on a healthy link: {results}")
    sending = sum(end - start for (task, start), (_, end) in pairwise(starts) if task.startswith("Send with"))
    return sending, starts[-1][1] - starts[0][1]


def main() -> None:
    lab = Lab("cabling")
    layouts = {
        "one_cable": ("pair", cable(A, 1, B, 1)),
        "two_cables": ("pair", cable(A, 0, B, 0) + cable(A, 1, B, 1)),
        "four_on_a_switch": ("sparks", CABLING.wires),
    }
    measuring, whole = {}, {}
    with nullcontext() if lab.is_up() else lab.fresh():
        for name, layout in layouts.items():
            say(f"timing {name}")
            measuring[name], whole[name] = (round(seconds, 1) for seconds in _timed(lab, *layout))
    ratio = round(whole["four_on_a_switch"] / whole["one_cable"], 2)
    print(json.dumps({"ratio": ratio, "measuring_seconds": measuring, "gate_seconds": whole}))
    if ratio > RATIO_LIMIT or max(measuring["one_cable"], measuring["two_cables"]) > PAIR_LIMIT_SECONDS:
        raise LabError(f"the ratio is above {RATIO_LIMIT}, or a pair measured for over {PAIR_LIMIT_SECONDS} s")
