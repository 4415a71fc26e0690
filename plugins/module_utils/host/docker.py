"""Docker's state, and the proof that its containers see the GPU."""

import os
import shutil
from typing import TypedDict

from ..command import run
from ..findings import Finding, finding
from . import docker_daemon, gpu, gpu_containers, units


class Docker(TypedDict):
    installed: bool
    # The docker command. A snap has one with no docker.service behind it.
    client: str
    containers: list[str]
    # The scopes of the containers, of any runtime, that would lose the GPU at a reload of systemd.
    gpu_at_risk: list[str]
    config: docker_daemon.ConfigSummary
    toolkit: bool
    cdi: bool


def read(unit: units.Unit) -> Docker:
    snap = shutil.which("docker", path="/snap/bin")
    toolkit = shutil.which("nvidia-ctk") is not None
    return Docker(
        installed=unit["exists"],
        client=shutil.which("docker") or snap or "",
        # Asking a stopped daemon would start it through its socket.
        containers=run("docker", "ps", "--format={{.Names}}").stdout.split() if unit["active"] else [],
        gpu_at_risk=list(gpu_containers.at_risk()),
        config=docker_daemon.summarise(),
        toolkit=toolkit,
        cdi=toolkit and "nvidia.com/gpu=all" in run("nvidia-ctk", "cdi", "list").stdout,
    )


def check_gpu(node: str, image: str) -> tuple[list[gpu.Gpu], list[Finding]]:
    if not run("docker", "image", "inspect", "--", image).ok:
        pull = run("docker", "pull", "--", image, timeout=900)
        if not pull.ok:
            return [], [finding("container_gpu_unchecked", node, pull.complaint, f"{image} can be pulled")]
    name = f"sparkrig-gpu-test-{os.getpid()}"
    options = ("--rm", f"--name={name}", "--network=none", "--gpus=all", "--entrypoint=nvidia-smi")
    outcome = run("docker", "run", *options, "--", image, timeout=120)
    gpus = gpu.parse(outcome.stdout)
    if outcome.ok and gpus:
        return gpus, []
    run("docker", "rm", "--force", name)
    expected = f"`docker run --gpus all {image} nvidia-smi` lists a GPU"
    return [], [finding("container_gpu_missing", node, outcome.complaint, expected)]
