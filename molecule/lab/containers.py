"""Nodes that are privileged podman containers, cabled with veth pairs."""

import hashlib
import time
from collections.abc import Iterable

from . import downloads, images
from .access import PASSWORD, Login
from .machine import CACHE, CHECKOUT, LIMITS, LabError, as_root, has_program, podman
from .scenarios import Scenario, Wire


class Containers:
    def __init__(self, lab: str, scenario: Scenario) -> None:
        self._lab, self._scenario = lab, scenario
        # Containers carry this label, so that a lab never removes another checkout's.
        self._label = f"sparkrig-lab-{lab}-{hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:8]}"

    def _container(self, node: str) -> str:
        return f"{self._label}-{node}"

    def start(self, public_key: str) -> dict[str, Login]:
        downloads.fetch()
        image = images.build(self._scenario.image)
        for node in self._scenario.nodes:
            self._run(node, image, public_key)
        self.connect(self._scenario.wires)
        # A veth whose other end stays down has no carrier, like an empty cage.
        self.connect(((node, port), (node, f"void{n}")) for n, (node, port) in enumerate(self._scenario.uncabled))
        return {node: self._wait_for_boot(node) for node in self._scenario.nodes}

    def remove(self) -> None:
        if has_program("podman"):
            for container in podman("ps", "--all", "--quiet", "--filter", f"label={self._label}").split():
                podman("rm", "--force", "--volumes", "--time=0", container)

    def connect(self, wires: Iterable[Wire]) -> None:
        for wire in wires:
            one, other = ((port, "netns", self._inspect(node, ".State.Pid")) for node, port in wire)
            as_root("ip", "link", "add", *one, "type", "veth", "peer", "name", *other)

    def _run(self, node: str, image: str, public_key: str) -> None:
        packages = CACHE / "apt" / f"{self._lab}-{node}"
        packages.mkdir(parents=True, exist_ok=True)
        podman(
            *("run", "--detach", "--name", self._container(node), "--hostname", node, "--label", self._label),
            *("--privileged", "--cgroupns=private", "--systemd=always", "--no-hosts", *LIMITS),
            *("--volume", "/var/lib/docker", "--volume", f"{packages}:/var/cache/apt/archives"),
            *("--volume", f"{downloads.FOLDER}:/srv/lab:ro"),
            *("--env", f"LAB_KEY={public_key}", "--env", f"LAB_PASSWORD={PASSWORD}"),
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
