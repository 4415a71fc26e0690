"""A Ray cluster of a deployment's own, under vLLM."""

import json
import shlex

from ...module_utils.serving.spec import INSIDE, LINK_PORTS, Process
from ...module_utils.supervisor.artifacts import Artifact
from . import containers
from .from_store import LOOPBACK, Rank

# It would take 30% of the node's memory, and vLLM passes no tensor through it.
OBJECT_STORE_BYTES = 2**29
# Each has a fixed default or takes any port, so two clusters or the firewall would be in its way.
_PORTS = ("node-manager", "object-manager", "runtime-env-agent", "dashboard-agent-grpc", "dashboard-agent-listen")
_FIRST_WORKER_PORT = 20
_WAIT_FOR_NODES = """\
import sys, time, ray
ray.init(logging_level="ERROR")
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[1]):
    time.sleep(0.5)
"""


def image(rank: Rank) -> Artifact:
    package = shlex.quote(f"ray[default]=={rank.settings['vllm_ray_version']}")
    script = f"command -v ray || PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir {package}"
    return containers.baked(f"{rank.deployment['image']} with Ray", rank.provision["image"], script)


def _start(rank: Rank) -> list[str]:
    first = rank.deployment["link_port"]
    words = ["ray", "start", f"--node-ip-address={rank.address}", "--num-gpus=1", "--disable-usage-stats"]
    words += [f"--{name}-port={first + offset}" for offset, name in enumerate((*_PORTS, "metrics-export"), 1)]
    words += [f"--min-worker-port={first + _FIRST_WORKER_PORT}", f"--max-worker-port={first + LINK_PORTS - 1}"]
    words.append(f"--object-store-memory={OBJECT_STORE_BYTES}")
    if rank.number:
        return [*words, f"--address={rank.addresses[0]}:{first}", "--block"]
    dashboard = (f"--dashboard-host={LOOPBACK}", f"--dashboard-port={first + 10}")
    return [*words, "--head", f"--port={first}", *dashboard, f"--ray-client-server-port={first + 11}"]


def around(process: Process, rank: Rank) -> Process:
    """The head starts Ray and then vLLM. A worker runs only Ray."""
    head, port = rank.addresses[0], rank.deployment["link_port"]
    process["secret"] = "token"
    process["environment"] |= {
        "RAY_ADDRESS": f"{head}:{port}",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN_PATH": f"{INSIDE}/token",
        # It takes the GPU's share of the one pool for a leak, and kills the workers.
        "RAY_memory_monitor_refresh_ms": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "VLLM_CONFIG_ROOT": INSIDE,
    }
    # vLLM would give the workers the head's values, and their interfaces may have other names.
    process["files"]["ray_non_carry_over_env_vars.json"] = json.dumps(sorted({*rank.network, "VLLM_HOST_IP"}))
    if rank.number:
        process["prelude"] += "echo 'sparkrig: waiting for the head of Ray'\n"
        process["prelude"] += f"until (: </dev/tcp/{head}/{port}) 2>/dev/null; do sleep 0.5; done\n"
        process["command"] = _start(rank)
    else:
        process["files"]["wait_for_nodes.py"] = _WAIT_FOR_NODES
        process["prelude"] += f"{shlex.join(_start(rank))}\necho 'sparkrig: waiting for the workers to join Ray'\n"
        process["prelude"] += f"python3 {INSIDE}/wait_for_nodes.py {len(rank.addresses)}\n"
    return process
