"""Times the controller's decisions for 8 and for 64 made-up nodes on a switch: `make bench-plan`."""

import json
import statistics
import sys
import time

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import settings
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.lock_file import Lock
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models import memory, provisions
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.plan import make_plan
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision import work
from builders import RAILS, cable
from serving_builders import Served, ready_sparks

FEW, MANY, ROUNDS = 8, 64, 9
DECLARED = {
    "split": {"engine": "vllm", "model": "lab/model", "layout": "split"},
    "copies": {"engine": "vllm", "model": "lab/smol", "layout": "replicas"},
}


def seconds_for(count):
    nodes = [f"spark-{number:02}" for number in range(count)]
    facts = ready_sparks(nodes)
    hosts = cable(facts, [(node, rail) for node in nodes for rail in RAILS])
    models = Served(DECLARED, facts, hosts=hosts)

    began = time.process_time()
    plan = make_plan(settings.Settings(), DECLARED, hosts, facts, Lock())
    sized, found = memory.judge(plan, facts, models.request, models.choice)
    provided = provisions.make(plan, models.request, models.choice, sized)
    decided = work.decide(plan, facts, provided, "vllm", nodes, DECLARED)
    seconds = time.process_time() - began

    starts = [len(own["starts"]) for own in decided["nodes"].values()]
    if starts != [len(DECLARED)] * count or plan["findings"]["cabling"]:
        sys.exit(f"the plan for {count} nodes is not whole: {plan['findings']}, {found}, {decided['findings']}")
    return seconds


def main():
    rounds = [{count: seconds_for(count) for count in (FEW, MANY)} for _ in range(ROUNDS)]
    seconds = {count: statistics.median(one[count] for one in rounds) for count in (FEW, MANY)}
    ratio = seconds[MANY] / MANY / (seconds[FEW] / FEW)
    print(json.dumps({"ratio": round(ratio, 2), "seconds": {count: round(one, 3) for count, one in seconds.items()}}))
    if ratio > 1:
        sys.exit(f"a node costs more among {MANY} than among {FEW}")


if __name__ == "__main__":
    main()
