"""Starts, cables and removes the containers of one lab."""

import hashlib
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from . import downloads, images
from .machine import CACHE, CHECKOUT, LIMITS, LabError, as_root, has_program, install_requirements, podman, run, say

NODES = ("spark-a", "spark-b")
LOGIN_USER = "owner"
PASSWORD = "lab password"


@dataclass(frozen=True)
class Scenario:
    name: str
    image: str
    # Each link joins an interface of spark-a to one of spark-b.
    links: tuple[tuple[str, str], ...]
    uncabled: tuple[tuple[str, str], ...] = ()


DEFAULT = Scenario("default", "node", links=(("wire0", "cable7"),))
# The cable is in cage 1 of spark-a and cage 0 of spark-b, so no interface name is right for both.
SPARK = Scenario(
    "spark",
    "spark",
    links=(("enp1s0f1np1", "enp1s0f0np0"), ("enP2p1s0f1np1", "enP2p1s0f0np0")),
    uncabled=(("enp1s0f0np0", "enp1s0f1np1"), ("enP2p1s0f0np0", "enP2p1s0f1np1")),
)
SCENARIO_BY_LAB = {"default": DEFAULT, "demo": DEFAULT, "spark": SPARK}


class Lab:
    def __init__(self, name: str) -> None:
        self.name = name
        self.scenario = SCENARIO_BY_LAB[name]
        self.folder = CHECKOUT / ".lab" / name
        self.inventory = self.folder / "inventory"
        self.ssh_config = self.folder / "ssh_config"
        self.key = self.folder / "id_ed25519"
        self.known_hosts = self.folder / "known_hosts"
        # Containers carry this label, so that a lab never removes another checkout's.
        self.label = f"sparkrig-lab-{name}-{hashlib.sha256(bytes(CHECKOUT)).hexdigest()[:8]}"

    def container(self, node: str) -> str:
        return f"{self.label}-{node}"

    def is_up(self) -> bool:
        def answers(node: str) -> bool:
            login = ["ssh", "-F", str(self.ssh_config), f"root@{node}", "true"]
            return subprocess.run(login, capture_output=True, check=False).returncode == 0

        return self.ssh_config.exists() and all(answers(node) for node in NODES)

    def up(self) -> None:
        if self.is_up():
            return
        install_requirements()
        self.down()
        downloads.fetch()
        image = images.build(self.scenario.image)
        say(f"starting {' and '.join(NODES)} ({self.name})")
        self.inventory.mkdir(parents=True)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "sparkrig-lab", "-f", self.key)
        for node in NODES:
            self._start(node, image)
        self._cable()
        for node in NODES:
            self._wait_for_boot(node)
        self._write_access()

    def down(self) -> None:
        if has_program("podman"):
            for container in podman("ps", "--all", "--quiet", "--filter", f"label={self.label}").split():
                podman("rm", "--force", "--volumes", "--time=0", container)
        shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def fresh(self) -> Iterator["Lab"]:
        """Bare nodes, removed afterwards."""
        self.down()
        try:
            self.up()
            yield self
        finally:
            self.down()

    def _start(self, node: str, image: str) -> None:
        packages = CACHE / "apt" / f"{self.name}-{node}"
        packages.mkdir(parents=True, exist_ok=True)
        podman(
            *("run", "--detach", "--name", self.container(node), "--hostname", node, "--label", self.label),
            *("--privileged", "--cgroupns=private", "--systemd=always", "--no-hosts", *LIMITS),
            *("--volume", "/var/lib/docker", "--volume", f"{packages}:/var/cache/apt/archives"),
            *("--volume", f"{downloads.FOLDER}:/srv/lab:ro"),
            *("--env", f"LAB_KEY={Path(f'{self.key}.pub').read_text().strip()}", "--env", f"LAB_PASSWORD={PASSWORD}"),
            image,
        )

    def _inspect(self, node: str, field: str) -> str:
        return podman("inspect", "--format", "{{" + field + "}}", self.container(node))

    def _cable(self) -> None:
        namespaces = [self._inspect(node, ".State.Pid") for node in NODES]

        def join(one: str, one_namespace: str, other: str, other_namespace: str) -> None:
            peer = ("peer", "name", other, "netns", other_namespace)
            as_root("ip", "link", "add", one, "netns", one_namespace, "type", "veth", *peer)

        for on_a, on_b in self.scenario.links:
            join(on_a, namespaces[0], on_b, namespaces[1])
        # A veth whose other end stays down has no carrier, like an empty cage.
        for number, names in enumerate(self.scenario.uncabled):
            for name, namespace in zip(names, namespaces, strict=True):
                join(name, namespace, f"void{number}", namespace)

    def _wait_for_boot(self, node: str) -> None:
        deadline = time.monotonic() + 180
        while True:
            try:
                podman("exec", self.container(node), "systemctl", "is-system-running", "--wait")
                return
            except LabError as error:
                if "degraded" in str(error) or time.monotonic() > deadline:
                    failed = podman("exec", self.container(node), "systemctl", "--failed")
                    raise LabError(f"{node} did not boot cleanly:\n{failed}") from error
                time.sleep(0.5)

    def _write_access(self) -> None:
        addresses = {node: self._inspect(node, ".NetworkSettings.IPAddress") for node in NODES}
        self.known_hosts.write_text(
            "".join(
                f"{address} {podman('exec', self.container(node), 'cat', '/etc/ssh/ssh_host_ed25519_key.pub')}\n"
                for node, address in addresses.items()
            )
        )
        self.ssh_config.write_text(
            "".join(f"Host {node}\n  HostName {address}\n" for node, address in addresses.items())
            + f'Host *\n  IdentityFile "{self.key}"\n  IdentitiesOnly yes\n  UserKnownHostsFile "{self.known_hosts}"\n'
            + "  StrictHostKeyChecking yes\n  BatchMode yes\n  ConnectTimeout 5\n"
        )
        values = {
            "ansible_user": LOGIN_USER,
            "ansible_become_password": PASSWORD,
            "ansible_ssh_common_args": f'-F "{self.ssh_config}"',
        }
        hosts = {node: {"ansible_host": address} for node, address in addresses.items()}
        (self.inventory / "hosts.yml").write_text(yaml.safe_dump({"sparks": {"hosts": hosts, "vars": values}}))
        for layer in ("lab", self.scenario.name):
            (self.inventory / f"{layer}.yml").symlink_to(CHECKOUT / "molecule" / layer / "inventory" / f"{layer}.yml")
