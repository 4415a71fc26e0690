"""What the stand-in engines share at a start: loading a model, and ranks that really connect.

LAB_FAULT under env changes a start: crash, stall, compile (slow, with progress), cpu (LM Studio), tcp (NCCL falls
back) or slow (the link). moods.py has what can go wrong later.
"""

import os
import socket
import sys
import threading
import time
from pathlib import Path

FAULT = os.environ.get("LAB_FAULT", "")


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"ValueError: {complaint}")


def load(folder: str) -> None:
    require(Path(folder, "config.json").exists() and list(Path(folder).glob("*.safetensors")), f"no model in {folder}")
    require(not os.access(folder, os.W_OK), "the model can be written to")
    require(os.environ.get("HF_HUB_OFFLINE") == "1", "it would ask the Hub")
    print("Loading safetensors checkpoint shards:  50% Completed", flush=True)
    time.sleep(1)
    if FAULT == "crash":
        print("ValueError: No available memory for the cache blocks.", flush=True)
        # As a real one whose worker has died.
        time.sleep(3600)
    for second in range({"stall": 3600, "compile": 20}.get(FAULT, 0)):
        said = (
            f"Autotuning kernel {second}" if FAULT == "compile" else "No available shared memory broadcast block found"
        )
        print(time.strftime("INFO %m-%d %H:%M:%S"), said, flush=True)
        time.sleep(1)
    with Path.home().joinpath(".cache", "starts").open("a") as compiled:
        print("start", file=compiled)


def start_nccl() -> None:
    """Its log, if the container has a GPU."""
    require(Path("/sys/class/net", os.environ["NCCL_SOCKET_IFNAME"]).exists(), "Bootstrap : no socket interface found")
    if not Path("/usr/bin/nvidia-smi").exists():
        return
    devices = os.environ.get("NCCL_IB_HCA", "").lstrip("=").split(",")
    lines = ["NET/IB : No device found.", "Using network Socket"]
    if Path("/dev/infiniband").exists() and FAULT != "tcp":
        lines = [
            f"NET/IB : Using {' '.join(f'[{n}]{d}:1/RoCE' for n, d in enumerate(devices))} [RO]",
            "Using network IB",
        ]
    path = os.environ["NCCL_DEBUG_FILE"].replace("%h", socket.gethostname()).replace("%p", str(os.getpid()))
    Path(path).write_text("".join(f"stand-in:1:1 [0] NCCL INFO {line}\n" for line in lines))


def meet(head: str, port: int, rank: int, ranks: int) -> list[socket.socket]:
    """Like PyTorch's store, the head listens on every address."""
    if not rank:
        listener = socket.create_server(("", port))
        return [listener, *(listener.accept()[0] for _ in range(ranks - 1))]
    while True:
        try:
            return [socket.create_connection((head, port))]
        except OSError:
            time.sleep(0.2)


def wait_for_ever() -> None:
    threading.Event().wait()
