"""Stand-in for sglang.launch_server. It knows the flags that the plan and the presets use, and refuses the rest."""

import argparse
import os
import signal

from . import api, common

VALUES = """
    model-path served-model-name host dist-init-addr kv-cache-dtype attention-backend reasoning-parser tool-call-parser
"""
NUMBERS = "port context-length max-running-requests max-total-tokens tp-size pp-size nnodes node-rank"


def main() -> None:
    parser = argparse.ArgumentParser(prog="sglang serve", allow_abbrev=False)
    for names, kind in ((VALUES, str), (NUMBERS, int), ("mem-fraction-static", float)):
        for name in names.split():
            parser.add_argument(f"--{name}", type=kind)
    for name in ("enable-metrics", "is-embedding"):
        parser.add_argument(f"--{name}", action="store_true")
    options = parser.parse_args()
    common.require(0 < (options.mem_fraction_static or 1) < 1, "it would take nearly all memory")
    if options.nnodes:
        common.require(options.tp_size * options.pp_size == options.nnodes, "each node has one GPU")
        common.require(os.environ.get("SGLANG_ENABLE_TP_MEMORY_INBALANCE_CHECK") == "0", "The memory is unbalanced")
        head, _, port = options.dist_init_addr.partition(":")
        peers = common.meet(head, int(port), options.node_rank, options.nnodes)
        common.start_nccl()
    common.load(options.model_path)
    if options.node_rank:
        # A worker ends only after its head.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        peers[0].recv(1)
    else:
        api.serve(
            options.host, options.port, options.served_model_name, "embedding" if options.is_embedding else "chat"
        )
