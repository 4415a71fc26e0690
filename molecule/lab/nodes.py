"""One lab: its nodes, and the inventory and SSH settings that reach them."""

import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import yaml

from .access import LOGIN_USER, PASSWORD, Login
from .containers import Containers
from .machine import CHECKOUT, LabError, install_requirements, run, say
from .scenarios import SCENARIO_BY_LAB
from .vms import BOOT_SECONDS, VirtualMachines


class Lab:
    def __init__(self, name: str) -> None:
        self.name = name
        self.scenario = SCENARIO_BY_LAB[name]
        self.nodes = self.scenario.nodes
        self.folder = CHECKOUT / ".lab" / name
        self.inventory = self.folder / "inventory"
        self.ssh_config = self.folder / "ssh_config"
        self.key = self.folder / "id_ed25519"
        self.known_hosts = self.folder / "known_hosts"
        self.virtual = self.scenario.image == "vm"
        self.machines = VirtualMachines(self.folder, self.scenario) if self.virtual else Containers(name, self.scenario)

    def ask(self, node: str, command: str) -> str:
        login = ["ssh", "-F", str(self.ssh_config), "-oServerAliveInterval=10", f"root@{node}", command]
        return subprocess.run(login, capture_output=True, text=True, check=False).stdout.strip()

    def is_up(self) -> bool:
        return self.ssh_config.exists() and all(self.ask(node, "echo up") for node in self.nodes)

    def wait_for(self, node: str) -> None:
        """Until the node has booted and lets a login in."""
        deadline = time.monotonic() + BOOT_SECONDS
        while (state := self.ask(node, "systemctl is-system-running --wait && nm-online -s -q")) != "running":
            if state == "degraded" or time.monotonic() > deadline:
                raise LabError(f"{node} did not boot cleanly:\n{self.ask(node, 'systemctl --failed')}")
            time.sleep(2)

    def up(self) -> None:
        if self.is_up():
            return
        install_requirements(self.virtual)
        self.down()
        say(f"starting {', '.join(self.nodes)} ({self.name})")
        self.inventory.mkdir(parents=True)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "sparkrig-lab", "-f", self.key)
        self._write_access(self.machines.start(self.key.with_suffix(".pub").read_text().strip()))
        for node in self.nodes if self.virtual else ():
            self.wait_for(node)

    def down(self) -> None:
        self.machines.remove()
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

    @property
    def addresses(self) -> dict[str, str]:
        hosts = yaml.safe_load((self.inventory / "hosts.yml").read_text())["sparks"]["hosts"]
        return {node: host["ansible_host"] for node, host in hosts.items()}

    def confirm_host_keys(self, logins: Mapping[str, Login]) -> None:
        self.known_hosts.write_text(
            "".join(
                f"{one.address if one.port == 22 else f'[{one.address}]:{one.port}'} {one.host_key}\n"
                for one in logins.values()
            )
        )

    def _write_access(self, logins: Mapping[str, Login]) -> None:
        self.confirm_host_keys(logins)
        self.ssh_config.write_text(
            "".join(f"Host {node}\n  HostName {one.address}\n  Port {one.port}\n" for node, one in logins.items())
            + f'Host *\n  IdentityFile "{self.key}"\n  IdentitiesOnly yes\n  UserKnownHostsFile "{self.known_hosts}"\n'
            + "  StrictHostKeyChecking yes\n  BatchMode yes\n  ConnectTimeout 10\n"
        )
        values = {
            "ansible_user": LOGIN_USER,
            "ansible_become_password": PASSWORD,
            "ansible_ssh_common_args": f'-F "{self.ssh_config}"',
        }
        hosts = {node: {"ansible_host": one.address, "ansible_port": one.port} for node, one in logins.items()}
        (self.inventory / "hosts.yml").write_text(yaml.safe_dump({"sparks": {"hosts": hosts, "vars": values}}))
        shared, own = CHECKOUT / "molecule/lab/inventory", CHECKOUT / "molecule" / self.scenario.name / "inventory"
        layers = [shared / "lab.yml", *own.glob("*.yml")]
        if self.virtual:
            layers.append(shared / "vm.yml")
        # They are copies, so that editing the demo's inventory leaves the checkout alone.
        for layer in layers:
            shutil.copy(layer, self.inventory)
