"""Stand-in for Ray: `ray start`, and the two calls that count its nodes."""

import argparse
import os
import socket
import sys
from pathlib import Path

from . import common

NUMBERS = """
    num-gpus port object-store-memory node-manager-port object-manager-port runtime-env-agent-port min-worker-port
    dashboard-agent-grpc-port dashboard-agent-listen-port metrics-export-port max-worker-port dashboard-port
    ray-client-server-port
"""


def _token() -> str:
    common.require(os.environ.get("RAY_AUTH_MODE") == "token", "anyone could submit a job")
    return Path(os.environ["RAY_AUTH_TOKEN_PATH"]).read_text()


def _ask(address: str, verb: str) -> tuple[socket.socket, int]:
    host, _, port = address.partition(":")
    connection = socket.create_connection((host, int(port)))
    connection.sendall(f"{verb} {_token()}".encode())
    return connection, int(connection.recv(16))


def init(logging_level: str) -> None:
    nodes()


def nodes() -> list[dict[str, bool]]:
    return [{"Alive": True}] * _ask(os.environ["RAY_ADDRESS"], "count")[1]


def _lead(listener: socket.socket) -> None:
    workers = []
    while True:
        connection = listener.accept()[0]
        verb, _, token = connection.recv(256).decode().partition(" ")
        if token == _token():
            workers += [connection] * (verb == "join")
            connection.sendall(str(1 + len(workers)).encode())


def main() -> None:
    parser = argparse.ArgumentParser(prog="ray", allow_abbrev=False)
    parser.add_argument("verb", choices=["start"])
    for name in ("node-ip-address", "address", "dashboard-host", *NUMBERS.split()):
        parser.add_argument(f"--{name}")
    for name in ("head", "block", "disable-usage-stats"):
        parser.add_argument(f"--{name}", action="store_true")
    options = parser.parse_args()
    common.require(os.environ.get("RAY_memory_monitor_refresh_ms") == "0", "its monitor would kill the workers")  # noqa: SIM112
    socket.create_server((options.node_ip_address, 0)).close()
    if not options.head:
        common.start_nccl()
        sys.exit(_ask(options.address, "join")[0].recv(1).decode() or "the head has gone")
    common.require(options.dashboard_host == "127.0.0.1", "the dashboard would run jobs for anyone")
    listener = socket.create_server(("", int(options.port)))
    if not os.fork():
        _lead(listener)
    print("Ray runtime started.")
