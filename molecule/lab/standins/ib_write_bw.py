#!/usr/bin/python3
"""Stand-in for perftest 24.01's ib_write_bw. It shakes hands over the rail for real; its figures are made up."""

import argparse
import contextlib
import json
import signal
import socket
import sys
import time
from pathlib import Path
from typing import Any

FAULTS = Path("/run/lab-faults")
SENDING = Path("/tmp/lab-rdma-sending")
ALONE_GBITS, WIRE_GBITS = 109.0, 196.0
RULE = "-" * 87


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("-d", "--ib-dev", required=True)
    parser.add_argument("-i", "--ib-port", type=int, default=1, choices=[1])
    parser.add_argument("-x", "--gid-index", type=int, required=True)
    parser.add_argument("-p", "--port", type=int, default=18515)
    parser.add_argument("-s", "--size", type=int, default=65536)
    parser.add_argument("-q", "--qp", type=int, default=1)
    parser.add_argument("-D", "--duration", type=int, required=True)
    parser.add_argument("-F", "--CPU-freq", action="store_true")
    parser.add_argument("--report_gbits", action="store_true")
    parser.add_argument("--bind_source_ip", default="")
    parser.add_argument("server", nargs="?")
    return parser.parse_args()


def fault(name: str) -> str:
    path = FAULTS / name
    return path.read_text().strip() if path.exists() else ""


def own_address(options: argparse.Namespace) -> str | None:
    """The IPv4 address in the chosen GID slot, if that slot is usable."""
    port = Path("/sys/class/infiniband", options.ib_dev, "ports/1")
    if not port.exists():
        sys.exit(f"IB device {options.ib_dev} not found\n Unable to find the Infiniband/RoCE device")
    gid = (port / f"gids/{options.gid_index}").read_text().strip()
    if ":ffff:" not in gid or (port / f"gid_attrs/types/{options.gid_index}").read_text().strip() != "RoCE v2":
        return None
    return socket.inet_ntoa(bytes.fromhex(gid[-9:].replace(":", "")))


def connect(options: argparse.Namespace) -> socket.socket:
    if options.server:
        try:
            return socket.create_connection((options.server, options.port))
        except OSError:
            sys.exit(f"Couldn't connect to {options.server}:{options.port}\nUnable to open file descriptor for socket")
    try:
        listener = socket.create_server((options.bind_source_ip, options.port))
    except OSError:
        sys.exit(f"Couldn't listen to port {options.port}\nUnable to open file descriptor for socket")
    with listener:
        return listener.accept()[0]


def send(options: argparse.Namespace) -> float:
    SENDING.mkdir(exist_ok=True)
    with contextlib.suppress(PermissionError):
        SENDING.chmod(0o1777)
    marker = SENDING / options.ib_dev
    marker.touch()
    time.sleep(options.duration / 2)
    sharing = len(list(SENDING.iterdir()))
    time.sleep(options.duration / 2)
    marker.unlink()
    wire = float(fault("wire-gbits") or WIRE_GBITS)
    return min(float(fault(f"gbits-{options.ib_dev}") or ALONE_GBITS), wire / sharing)


def main() -> None:
    options = arguments()
    mine = {"address": own_address(options), "test": [options.size, options.qp, options.duration]}
    with connect(options) as connection, connection.makefile("rw") as peer:

        def exchange(message: object) -> Any:
            print(json.dumps(message), file=peer, flush=True)
            return json.loads(peer.readline() or sys.exit("ethernet_read_keys: Couldn't read remote address"))

        theirs = exchange(mine)
        print(f"{RULE}\n                    RDMA_Write BW Test\n Dual-port       : OFF\t\tDevice         : ", end="")
        print(f"{options.ib_dev}\n Link type       : Ethernet\n GID index       : {options.gid_index}\n{RULE}")
        if theirs["test"] != mine["test"]:
            sys.exit(" Failed to exchange data between server and clients")
        # The real program has been seen to exit 0 with no row when a GID index is wrong.
        if (mine["address"], theirs["address"]) != (connection.getsockname()[0], connection.getpeername()[0]):
            return
        if options.server and fault(f"hang-{options.ib_dev}"):
            signal.pause()
        gbits = send(options) if options.server else 0.0
        gbits = max(gbits, exchange(gbits))
    if fault("no-result"):
        return
    unit, figure = ("Gb/sec", gbits) if options.report_gbits else ("MB/sec", gbits * 1e9 / 8 / 2**20)
    per_second = gbits * 1e9 / 8 / options.size
    print(f" #bytes     #iterations    BW peak[{unit}]    BW average[{unit}]   MsgRate[Mpps]")
    print(f" {options.size:<10} {int(per_second * options.duration):<16} 0.00               {figure:<7.2f}\t\t", end="")
    print(f"   {per_second / 1e6:.6f}\n{RULE}")


if __name__ == "__main__":
    main()
