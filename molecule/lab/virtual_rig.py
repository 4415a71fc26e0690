"""The split of faults.py on virtual machines, whose reboots and memory are real."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sparkrig import Cluster

from . import images, serving
from .faults import MODEL, SPLIT, Rig
from .machine import podman, role_default
from .scenarios import A

BOOT_ID = "/proc/sys/kernel/random/boot_id"


class VirtualRig(Rig):
    patience_seconds = 600
    # Soft-RoCE's check of the link leaves an emulated processor little for sshd.
    login_seconds = 180

    def state(self, name: str = SPLIT, node: str = A) -> Any:
        """Asked without a pause, it would take half of that processor."""
        time.sleep(5)
        return super().state(name, node)

    def cluster(self, *_: Any, **variables: Any) -> Cluster:
        """Its deployments are in the scenario's inventory."""
        return Cluster(self.lab.inventory, variables=variables)

    def _load(self, node: str, image: str, archive: Path) -> None:
        host, name = self.hosts[node], role_default("vllm", "image")
        if host.run("systemctl start docker && docker image inspect %s", name).failed:
            serving.put(self.lab, node, "/run/image.tar", archive.read_bytes())
            host.check_output(
                "docker load --input /run/image.tar && rm /run/image.tar && docker tag %s %s", image, name
            )

    def equip(self) -> None:
        """Both get the image, as a copy over Soft-RoCE's link would take many minutes."""
        image = images.build("engine-vllm-cpu")
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
            podman("save", "--quiet", "--output", archive := Path(scratch, "image.tar"), image)
            list(pool.map(lambda node: self._load(node, image, archive), self.hosts))
        serving.put(self.lab, A, "/opt/standins/fake_model.py", (images.HERE / "standins/fake_model.py").read_bytes())
        self.make_model(MODEL)

    def boot_of(self, node: str) -> str:
        """Empty while it is down."""
        return self.lab.ask(node, f"cat {BOOT_ID}")

    def now(self) -> float:
        """By the head's clock."""
        return float(self.hosts[A].check_output("date +%s.%N"))

    def available_gib(self, node: str) -> float:
        return int(self.hosts[node].check_output("grep MemAvailable /proc/meminfo").split()[1]) / 2**20
