"""The test of NCCL itself: an all-reduce across all nodes, in an engine's image."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ...module_utils.findings import Finding, faults, finding, findings_of
from ...module_utils.host.system import GIB
from ...module_utils.serving.spec import INSIDE, Peer, Spec
from ...module_utils.supervisor.all_reduce import RESULT
from .. import links, nccl, placement, services
from ..engines import containers
from ..engines.from_store import bare_process
from ..plan import Plan
from . import specs
from .specs import Facts

PORT = placement.FIRST_LINK_PORT - 1
SECONDS = 300
# Smaller messages do not fill the link. Without a GPU only the way is tried.
GPU_BYTES, CPU_BYTES = GIB, 2**24
_SCRIPT = """\
import datetime, sys, time
import torch
import torch.distributed as dist

backend, meeting, rank, ranks, size, result = sys.argv[1:3] + [int(n) for n in sys.argv[3:6]] + sys.argv[6:]
device = "cuda" if backend == "nccl" else "cpu"
dist.init_process_group(backend, meeting, datetime.timedelta(seconds=120), ranks, rank)
values = torch.ones(size // 4, device=device)


def seconds_for(rounds):
    began = time.perf_counter()
    for _ in range(rounds):
        dist.all_reduce(values)
    # Reading a value waits for the device.
    values[0].item()
    return (time.perf_counter() - began) / rounds


seconds_for(2)
if not values.min().item() == values.max().item() == ranks**2:
    sys.exit("Error: the sums are wrong")
with open(result, "w") as file:
    print(size / seconds_for(10) * 2 * (ranks - 1) / ranks / 1e9, file=file)
dist.destroy_process_group()
"""


class Verdict(TypedDict):
    note: str
    findings: list[Finding]


def image_of(plan: Plan) -> str:
    """That of a deployment which may be split, since it is its NCCL that matters."""
    used = sorted((one for one in plan["deployments"] if one["image"]), key=lambda one: one["layout"] == "replicas")
    return plan["role_settings"]["serving_nccl_image"] or next(
        (o["image"] for o in used), plan["role_settings"]["vllm_image"]
    )


def obstacles(facts: Facts, in_play: Sequence[str]) -> list[Finding]:
    if len(facts) < 2:
        return [finding("not_checked", "", "NCCL has no peer to talk to", "two nodes", cure="One node needs no NCCL.")]
    return services.left_out("the test of NCCL", sorted(facts), in_play) or [
        finding("model_loaded", node, f"deployment {name}", "an idle GPU")
        for node in sorted(facts)
        for name in services.running(facts[node])
    ]


def spec_of(plan: Plan, node: str, images: Mapping[str, str]) -> Spec:
    nodes, network = sorted(plan["nodes"]), nccl.for_a_split(plan, node)
    ranks = [Peer(node=peer, address=links.bootstrap(plan, peer)["address"]) for peer in nodes]
    size, meeting = GPU_BYTES if plan["gpu"] else CPU_BYTES, f"tcp://{ranks[0]['address']}:{PORT}"
    given = ("nccl" if plan["gpu"] else "gloo", meeting, nodes.index(node), len(nodes), size, f"{INSIDE}/{RESULT}")
    process = bare_process(images[image_of(plan)], ["python3", f"{INSIDE}/all_reduce.py", *map(str, given)])
    process["keeps_entrypoint"] = containers.keeps_entrypoint(image_of(plan))
    process["docker_options"] = containers.docker_options(plan["role_settings"], gpu=plan["gpu"], rdma=plan["rdma"])
    process["files"], process["environment"] = {"all_reduce.py": _SCRIPT}, network | containers.nccl_log()
    name, devices = specs.expected_transport(plan, node, network)
    checks = specs.checks_of(plan, {"prompt": "", "expect": ""}, [])
    return {
        **specs.alone(plan, "_nccl-test", node, process, {**checks, "start_seconds": SECONDS}),
        "ranks": ranks,
        "memory_bytes": 4 * size,
        "link_ports": [PORT, PORT],
        "admitted": links.admitted(plan, nodes)[node],
        "network": name,
        "devices": devices,
    }


def _least_gbytes(plan: Plan) -> float:
    given = plan["role_settings"]
    if not plan["rdma"]:
        return float(given["fabric_gate_tcp_min_gbits"]) / 8 * links.SHARE_OF_FULL_GATE
    return float(given["serving_nccl_ring_min_gbytes" if plan["topology"] == "ring" else "serving_nccl_min_gbytes"])


def judge(plan: Plan, outcomes: Sequence[Mapping[str, Any]]) -> Verdict:
    found = findings_of(outcomes)
    # A rank that could not begin makes the others wait in vain.
    causes = [one for one in faults(found) if one["name"] != "engine_failed"]
    if not all("gbytes" in outcome for outcome in outcomes):
        return Verdict(note="NCCL was not measured.", findings=causes or found)
    gbytes, least = min(outcome["gbytes"] for outcome in outcomes), _least_gbytes(plan)
    if not plan["gpu"]:
        unchecked = finding("not_checked", "", "NCCL needs a GPU", "a figure", cure="Run it with sparkrig_gpu: true.")
        return Verdict(note=f"All-reduce by Gloo, not NCCL: {gbytes:.3g} GB/s.", findings=[*found, unchecked])
    if gbytes < least:
        found.append(finding("nccl_slow", "", f"{gbytes:.3g} GB/s of bus bandwidth", f"at least {least:g} GB/s"))
    ways = "; ".join(
        f"{node} by {one['transport'] or 'another way'}"
        for node, one in zip(sorted(plan["nodes"]), outcomes, strict=True)
    )
    return Verdict(note=f"NCCL all-reduce: {gbytes:.3g} GB/s (expected {least:g}); {ways}.", findings=found)
