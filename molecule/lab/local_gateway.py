"""The product's settings in a real HAProxy on this machine's loopback, before stand-in engines."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ansible_collections.sparkrig.cluster.plugins.module_utils import gateway
from ansible_collections.sparkrig.cluster.plugins.module_utils.key_book import KeyBook
from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway import haproxy, keys
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.haproxy import Model, Server, Site
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.limits import Limits

from .machine import LabError, unpacked_program

KEY = "sk-lab-0123456789abcdef"
TOKEN_SERVER = Path(__file__).parent / "standins/token_server.py"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return int(taken.getsockname()[1])


@contextmanager
def engine(name: str, *pace: float) -> Iterator[tuple[int, subprocess.Popen[bytes]]]:
    with subprocess.Popen([sys.executable, TOKEN_SERVER, "0", name, *map(str, pace)], stdout=subprocess.PIPE) as one:
        try:
            assert one.stdout
            yield int(one.stdout.readline()), one
        finally:
            one.kill()


class LocalGateway(ExitStack):
    def __init__(self, limits: Limits | None = None) -> None:
        super().__init__()
        self.port, self.limits = free_port(), limits or Limits()
        self.url = f"http://127.0.0.1:{self.port}"
        # A socket's path is short.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="gateway-")))
        self.processes: dict[Path, subprocess.Popen[bytes]] = {}

    def _run(self, folder: Path, name: str, settings: str) -> None:
        (path := folder / f"{name}.cfg").write_text(settings)
        program, environment = unpacked_program("haproxy", "usr/sbin/haproxy")
        if running := self.processes.get(path):
            running.send_signal(signal.SIGUSR2)
        else:
            with path.with_suffix(".log").open("w") as log:
                argv = [str(program), "-W", "-db", "-f", str(path)]
                self.processes[path] = subprocess.Popen(argv, env=os.environ | environment, stdout=log, stderr=log)
            self.enter_context(self.processes[path])
            self.callback(self.processes[path].terminate)
        if not wait_until(lambda: gateway.is_current(folder, name, settings), 60):
            raise LabError(f"HAProxy did not take its settings:\n{path.with_suffix('.log').read_text()}")

    def relay(self, node: str, ports: Mapping[str, int]) -> Server:
        (folder := self.folder / node).mkdir()
        models, port = (
            [Model(name, "vllm", [Server(node, "127.0.0.1", one)]) for name, one in ports.items()],
            free_port(),
        )
        self._run(
            folder,
            "gateway",
            haproxy.relay(Site(self.limits, str(folder), ""), f"127.0.0.1:{port}", "127.0.0.1", models),
        )
        return Server(node, "127.0.0.1", port, source="127.0.0.1")

    def serve(self, models: Sequence[Model], key: str = KEY, options: str = "") -> None:
        """Again, it reloads."""
        site, binds = Site(self.limits, str(self.folder), ""), [f"127.0.0.1:{self.port} {options}"]
        (listed := self.folder / "keys.map").write_text(KeyBook({"lab": keys.digest_of(key)}).map_text)
        for name, settings in haproxy.routers(site, models).items():
            self._run(self.folder, name, settings)
        self._run(self.folder, "gateway", haproxy.gateway(site, binds, str(listed), keys.digest_of(key)))
        wait_until(lambda: all("INI" not in row["check_status"] for row in self._checks()), 60)

    def _checks(self) -> list[dict[str, str]]:
        return gateway.checks(self.folder) + gateway.checks(self.folder, "relays")

    def peak_bytes(self) -> int:
        """Of all its processes."""
        masters = [process.pid for process in self.processes.values()]
        workers = [int(pid) for one in masters for pid in Path(f"/proc/{one}/task/{one}/children").read_text().split()]
        rows = (
            line.split() for pid in masters + workers for line in Path(f"/proc/{pid}/status").read_text().splitlines()
        )
        return 1024 * sum(int(row[1]) for row in rows if row[0] == "VmHWM:")
