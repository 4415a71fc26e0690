"""Nodes that are QEMU machines with a kernel of their own, and so with real RDMA (Soft-RoCE).

One more QEMU process, with no machine in it, is the LAN and every cable. Each node also has a port for the
controller's SSH, on loopback. None of them leads anywhere else.
"""

import contextlib
import json
import os
import re
import signal
import socket
import time
from pathlib import Path
from typing import Any

from . import images
from .access import PASSWORD, Login
from .machine import LabError, run
from .scenarios import CAGES, Scenario

QEMU = "qemu-system-x86_64"
BOOT_SECONDS = 400
PROCESSOR = "qemu64"
KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 init=/usr/local/sbin/lab-vm-init",
    "mitigations=off norandmaps init_on_alloc=0",
    # Soft-RoCE cannot close a queue pair while the driver holds its packets, as it would for a dead peer.
    "virtio_net.napi_tx=0",
    # QEMU 7.2 corrupts the flags when an emulated cmpxchg16b fails, which panics the kernel under RDMA load.
    # The processor keeps the instruction, as HAProxy cannot start without it.
    "clearcpuid=cx16",
)
# lab-vm-init names each port by its place here, which is the last byte of its MAC address.
PORTS = ("enP7s7", *CAGES[0], *CAGES[1], "control0")


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class VirtualMachines:
    def __init__(self, folder: Path, scenario: Scenario) -> None:
        self._folder, self._scenario = folder, scenario
        self._wires = (tuple((node, PORTS[0]) for node in scenario.nodes), *scenario.wires)

    def start(self, public_key: str) -> dict[str, Login]:
        disk = images.build_disk()
        nodes, ends = self._scenario.nodes, [end for wire in self._wires for end in wire]
        free = iter(_free_ports(len(nodes) + len(ends)))
        ssh_ports, plugs = {node: next(free) for node in nodes}, {end: next(free) for end in ends}
        self._start_network(plugs)
        for node in nodes:
            own = {port: f"socket,connect=127.0.0.1:{plug}" for (owner, port), plug in plugs.items() if owner == node}
            control = f"user,net=10.0.3.0/24,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{ssh_ports[node]}-:22"
            self._boot(node, disk, public_key, own | {PORTS[-1]: control})
        return {node: Login("127.0.0.1", ssh_ports[node], self._host_key(node)) for node in nodes}

    def remove(self) -> None:
        for pid_file in self._folder.glob("*.pid"):
            with contextlib.suppress(OSError, ValueError):
                pid = int(pid_file.read_text())
                # The number may have gone to another program since.
                if bytes(pid_file) in Path(f"/proc/{pid}/cmdline").read_bytes():
                    os.kill(pid, signal.SIGKILL)

    def monitor(self, node: str, command: str, **arguments: Any) -> None:
        """A QMP command, such as stop, cont, system_reset or set_link."""
        with socket.socket(socket.AF_UNIX) as connection, contextlib.chdir(self._folder):
            connection.connect(f"{node}.qmp")
            replies = (reply for reply in map(json.loads, connection.makefile()) if reply.keys() & {"return", "error"})
            for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments}):
                connection.sendall(json.dumps(request).encode())
                if error := next(replies).get("error"):
                    raise LabError(f"{command} on {node}: {error['desc']}")

    def _qemu(self, name: str, *options: str) -> None:
        pid_file = self._folder / f"{name}.pid"
        run(QEMU, "-nodefaults", "-display", "none", "-daemonize", "-pidfile", pid_file, *options, cwd=self._folder)

    def _start_network(self, plugs: dict[tuple[str, str], int]) -> None:
        devices = []
        for hub, wire in enumerate(self._wires):
            for plug in (plugs[end] for end in wire):
                devices.append(f"socket,id=s{plug},listen=127.0.0.1:{plug}")
                devices.append(f"hubport,id=h{plug},hubid={hub},netdev=s{plug}")
        self._qemu("network", "-machine", "none", *(word for device in devices for word in ("-netdev", device)))

    def _boot(self, node: str, disk: Path, public_key: str, backends: dict[str, str]) -> None:
        number, cards = 101 + self._scenario.nodes.index(node), []
        for port, backend in backends.items():
            mac = f"52:54:00:00:{number:02x}:{PORTS.index(port):02x}"
            cards += ["-netdev", f"{backend},id={port}"]
            cards += ["-device", f"virtio-net-pci,netdev={port},mac={mac},romfile="]
        kernel = " ".join(KERNEL_OPTIONS)
        identity = f'LAB_NODE={node} LAB_ADDRESS=10.0.2.{number} LAB_KEY="{public_key}" LAB_PASSWORD="{PASSWORD}"'
        self._qemu(
            node,
            *("-accel", "tcg", "-cpu", PROCESSOR, "-m", str(self._scenario.memory_mib)),
            *("-kernel", str(disk / "vmlinuz"), "-initrd", str(disk / "initrd.img"), "-append", f"{kernel} {identity}"),
            *("-drive", f"file={disk / 'root.ext4'},format=raw,if=virtio,snapshot=on", "-device", "virtio-rng-pci"),
            *("-serial", f"file:{node}.console", "-qmp", f"unix:{node}.qmp,server=on,wait=off", *cards),
        )

    def _host_key(self, node: str) -> str:
        console = self._folder / f"{node}.console"
        deadline = time.monotonic() + BOOT_SECONDS
        while not (shown := re.search(r"host key: (\S+ \S+) ", console.read_text(errors="replace"))):
            if time.monotonic() > deadline:
                raise LabError(f"{node} did not boot:\n{console.read_text(errors='replace')[-3000:]}")
            time.sleep(1)
        return shown[1]
