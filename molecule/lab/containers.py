"""Nodes that are privileged podman containers, cabled with veth pairs."""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from . import downloads, images
from .access import PASSWORD, Login
from .machine import CACHE, CHECKOUT, LIMITS, LabError, as_root, has_program, podman
from .scenarios import CAGES, Scenario, Wire


class Containers:
    def __init__(self, lab: str, scenario: Scenario) -> None:
        self._lab, self._scenario = lab, scenario
        # Containers carry this label, so that a lab never removes another checkout's.
        self._label = f"sparkrig-lab-{lab}-{hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:8]}"
        self._lacks_cables = False

    def _container(self, node: str) -> str:
        return f"{self._label}-{node}"

    def _mac_option(self, node: str) -> str:
        """With a new one, this machine would go on sending to the old one for most of a minute."""
        return f"--mac-address=02:{hashlib.sha256(self._container(node).encode()).digest()[:5].hex(':')}"

    def start(self, public_key: str) -> dict[str, Login]:
        downloads.fetch()
        image = images.build(self._scenario.image)
        for node in self._scenario.nodes:
            self._run(node, image, public_key)
        self._plug_in(self._connect)
        return {node: self._wait_for_boot(node) for node in self._scenario.nodes}

    def reinstall(self, addresses: Mapping[str, str], public_key: str) -> dict[str, Login]:
        """They come back bare, at the same address and with a new host key."""
        for node in addresses:
            podman("rm", "--force", "--volumes", "--time=0", self._container(node))
            self._run(node, images.build(self._scenario.image), public_key, f"--ip={addresses[node]}")
        self._plug_in(self.recable)
        return {node: self._wait_for_boot(node) for node in self._scenario.nodes}

    def power_on(self, addresses: Mapping[str, str]) -> None:
        """A container that reboots only ends. Each start would give it another address."""
        ended = [node for node in self._scenario.nodes if self._inspect(node, ".State.Running") == "false"]
        for node in ended:
            podman("network", "disconnect", "podman", self._container(node))
            podman(
                "network", "connect", f"--ip={addresses[node]}", self._mac_option(node), "podman", self._container(node)
            )
            podman("start", self._container(node))
            self._lacks_cables = True
        if self._lacks_cables:
            self._plug_in(self.recable)
            self._lacks_cables = False

    def _plug_in(self, connect: Callable[[Iterable[Wire]], None]) -> None:
        connect(self._scenario.wires)
        # A veth whose other end stays down has no carrier, like an empty cage.
        self._connect(((node, port), (node, f"void{n}")) for n, (node, port) in enumerate(self._scenario.uncabled))

    def remove(self) -> None:
        if has_program("podman"):
            for container in podman("ps", "--all", "--quiet", "--filter", f"label={self._label}").split():
                podman("rm", "--force", "--volumes", "--time=0", container)
            podman("volume", "rm", "--force", self._label)
        self._remove_switch()

    def recable(self, wires: Iterable[Wire]) -> None:
        """Ports on none of these wires are gone, as on a Spark with no cable."""
        unplug = f"for port in {' '.join(CAGES[0] + CAGES[1])}; do ip link delete $port || true; done"
        for node in self._scenario.nodes:
            podman("exec", self._container(node), "sh", "-c", unplug)
        self._remove_switch()
        self._connect(wires)

    def on_switch(self, *words: str) -> None:
        """An ip command on the switch, whose ports are port0 and up."""
        as_root("ip", "-netns", self._label, *words)

    def _remove_switch(self) -> None:
        if Path("/run/netns", self._label).exists():
            as_root("ip", "netns", "delete", self._label)

    def _connect(self, wires: Iterable[Wire]) -> None:
        def join(one: tuple[str, ...], other: tuple[str, ...]) -> None:
            as_root("ip", "link", "add", *one, "type", "veth", "peer", "name", *other)

        for wire in wires:
            ends = [(port, "netns", self._inspect(node, ".State.Pid")) for node, port in wire]
            if len(ends) == 2:
                join(*ends)
                continue
            as_root("ip", "netns", "add", self._label)
            self.on_switch("link", "add", "switch", "up", "type", "bridge")
            for number, end in enumerate(ends):
                join(end, (f"port{number}", "netns", self._label))
                self.on_switch("link", "set", f"port{number}", "master", "switch", "mtu", "9216", "up")

    def _run(self, node: str, image: str, public_key: str, *options: str) -> None:
        packages = CACHE / "apt" / f"{self._lab}-{node}"
        packages.mkdir(parents=True, exist_ok=True)
        podman(
            *("run", "--detach", "--name", self._container(node), "--hostname", node, "--label", self._label),
            *("--privileged", "--cgroupns=private", "--systemd=always", "--no-hosts", "--shm-size=4g", *LIMITS),
            *("--volume", "/var/lib/docker", "--volume", f"{packages}:/var/cache/apt/archives"),
            *("--volume", f"{downloads.FOLDER}:/srv/lab:ro", "--volume", f"{self._label}:/srv/shared"),
            *("--env", f"LAB_KEY={public_key}", "--env", f"LAB_PASSWORD={PASSWORD}"),
            self._mac_option(node),
            *options,
            image,
        )

    def _inspect(self, node: str, field: str) -> str:
        return podman("inspect", "--format", "{{" + field + "}}", self._container(node))

    def _wait_for_boot(self, node: str) -> Login:
        inside = ("exec", self._container(node))
        deadline = time.monotonic() + 180
        while True:
            try:
                podman(*inside, "systemctl", "is-system-running", "--wait")
                break
            except LabError as error:
                if "degraded" in str(error) or time.monotonic() > deadline:
                    raise LabError(
                        f"{node} did not boot cleanly:\n{podman(*inside, 'systemctl', '--failed')}"
                    ) from error
                time.sleep(0.5)
        host_key = podman(*inside, "cat", "/etc/ssh/ssh_host_ed25519_key.pub")
        return Login(self._inspect(node, ".NetworkSettings.IPAddress"), 22, host_key)
