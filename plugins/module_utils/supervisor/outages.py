"""Faults of a node that are not the engine's: Docker is away, or a disk is full. They are waited for."""

import errno
import os
import tempfile
from pathlib import Path

from .. import files, records
from ..command import run
from ..findings import Finding, finding
from ..job_progress import size_text
from ..serving.spec import Spec

# What a head waits for, by the name of the finding. None of these spends a restart or rolls a change back.
AWAITED = {
    "rank_unreachable": "{node}",
    "link_down": "the link",
    "docker_down": "Docker on {node}",
    "disk_full": "disk space on {node}",
    "weights_damaged": "sound weights on {node}",
}
NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
# More than a start writes to either of sparkrig's own folders.
TRIAL_BYTES = 2**17
# A container needs room for its own layer, and an engine for its compiled kernels.
LEAST_DOCKER_BYTES = 2**26
CONTAINERD_ROOT = Path("/var/lib/containerd")


def among(found: list[Finding]) -> list[Finding]:
    return [one for one in found if one["name"] in AWAITED]


def unwritable(node: str, error: OSError, place: Path | None = None) -> Finding:
    path = place or error.filename
    return finding("disk_full", node, f"{path}: {error.strerror}" if path else str(error), "room to write")


def _try_writing(node: str, folder: Path, mode: int) -> list[Finding]:
    """Only a real write also shows a quota, a lack of inodes, or a disk that has turned read-only."""
    try:
        files.make_folder(folder, mode)
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(TRIAL_BYTES))
    except OSError as error:
        return [unwritable(node, error, folder)]
    return []


def _check_room(node: str, folder: Path) -> list[Finding]:
    try:
        disk = os.statvfs(folder)
    except OSError:
        # Whatever is wrong with the folder, Docker names it when it starts the container.
        return []
    # Docker runs as root, so the blocks that are reserved for root count as free.
    free = disk.f_bfree * disk.f_frsize
    if disk.f_files and not disk.f_ffree:
        return [finding("disk_full", node, f"Docker's {folder} has no free inode", "room to write")]
    if free < LEAST_DOCKER_BYTES:
        expected = f"at least {size_text(LEAST_DOCKER_BYTES)}"
        return [finding("disk_full", node, f"Docker's {folder} has {size_text(free)} free", expected)]
    return []


def _check_docker(node: str) -> list[Finding]:
    outcome = run("docker", "info", "--format={{.DockerRootDir}}\n{{.DriverStatus}}", timeout=20)
    root, _, driver = outcome.stdout.partition("\n")
    if not outcome.ok or not root:
        return [finding("docker_down", node, outcome.complaint, "Docker answers")]
    if "io.containerd.snapshotter" in driver:
        return _check_room(node, Path(root)) or _check_room(node, CONTAINERD_ROOT)
    return _check_room(node, Path(root))


def check(spec: Spec) -> list[Finding]:
    """Returns the outages that this node has now."""
    node = spec["node"]
    found = _try_writing(node, records.FOLDER, 0o755) + _try_writing(node, files.RUNTIME, 0o700)
    if spec["process"]["image"]:
        found += _check_docker(node)
    return found


def docker_run() -> str:
    """Returns systemd's name for the present run of Docker, or nothing unless it is active."""
    shown = run("systemctl", "show", "--property=ActiveState,InvocationID", "docker.service", timeout=10).stdout
    values = dict(line.partition("=")[::2] for line in shown.splitlines())
    return values.get("InvocationID", "") if values.get("ActiveState") == "active" else ""


def since(spec: Spec, docker_run_at_start: str) -> list[Finding]:
    """Returns the outages that may have ended a rank. Docker may be back already, so its run is compared."""
    if docker_run_at_start and docker_run() != docker_run_at_start:
        measured = f"Docker was stopped or restarted under {spec['name']}"
        return [finding("docker_down", spec["node"], measured, "Docker keeps running")]
    return check(spec)
