"""Stand-in for `vllm serve`. It knows the flags that the plan and the presets use, and refuses the rest."""

import argparse
import json
import os
from pathlib import Path

from . import api, common, moods

VALUES = """
    host served-model-name kv-cache-dtype runner master-addr distributed-executor-backend attention-backend
    moe-backend reasoning-parser tool-call-parser override-generation-config chat-template
"""
NUMBERS = "port max-model-len max-num-seqs kv-cache-memory-bytes max-num-batched-tokens master-port node-rank"
SIZES = "tensor-parallel-size pipeline-parallel-size nnodes"
SWITCHES = """
    headless enable-prefix-caching enable-auto-tool-choice trust-remote-code enable-chunked-prefill async-scheduling
    disable-log-stats
"""
IS_NGC = Path("/opt/nvidia").exists()


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="vllm", allow_abbrev=False)
    parser.add_argument("verb", choices=["serve"])
    parser.add_argument("model")
    parser.add_argument("--gpu-memory-utilization", type=float, required=True)
    for names, kind, default in (
        (VALUES, str, None),
        (NUMBERS + " shutdown-timeout" * (not IS_NGC), int, 0),
        (SIZES, int, 1),
    ):
        for name in names.split():
            parser.add_argument(f"--{name}", type=kind, default=default)
    for name in SWITCHES.split():
        parser.add_argument(f"--{name}", action="store_true")
    return parser.parse_args()


def _ranks_on_ray() -> int:
    from . import ray

    kept = json.loads(Path(os.environ["VLLM_CONFIG_ROOT"], "ray_non_carry_over_env_vars.json").read_text())
    common.require({"NCCL_IB_HCA", "NCCL_SOCKET_IFNAME"} <= set(kept), "workers would get the head's interfaces")
    return len(ray.nodes())


def main() -> None:
    options = arguments()
    ranks, is_on_ray = (
        options.tensor_parallel_size * options.pipeline_parallel_size,
        options.distributed_executor_backend,
    )
    common.require(
        Path("/usr/bin/nvidia-smi").exists() or os.environ.get("LAB_CPU_BUILD"), "Failed to infer device type"
    )
    common.require(not IS_NGC or os.environ.get("LAB_ENTRYPOINT"), "libcuda.so.1: the image's entrypoint did not run")
    common.require(
        not IS_NGC or os.environ.get("TRITON_PTXAS_PATH"), "Value 'sm_121a' is not defined for option 'gpu-name'"
    )
    common.require(options.headless == bool(options.node_rank), "only the workers are headless")
    common.require(ranks == (_ranks_on_ray() if is_on_ray else options.nnodes), "World size is larger than the GPUs")
    peers = (
        common.meet(options.master_addr, options.master_port, options.node_rank, ranks) if options.nnodes > 1 else []
    )
    if ranks > 1:
        common.start_nccl()
    common.load(options.model)
    if options.headless:
        moods.follow(peers[0])
    tools = ["tools"] * bool(options.enable_auto_tool_choice and options.tool_call_parser)
    task = "embedding" if options.runner == "pooling" else "chat"
    metrics = ["metrics"] * (not options.disable_log_stats)
    api.serve(
        options.host,
        options.port,
        options.served_model_name,
        task,
        *tools,
        *metrics,
        workers=peers[1:],
        shutdown_timeout=getattr(options, "shutdown_timeout", 0),
    )
