"""The versions of the node's software that a reader of a report would ask for."""

import re
from pathlib import Path

from .. import files
from ..command import run

DGX_RELEASE = Path("/etc/dgx-release")
PACKAGES = (
    "containerd",
    "containerd.io",
    "docker-ce",
    "docker.io",
    "haproxy",
    "netplan.io",
    "network-manager",
    "nvidia-container-toolkit",
    "perftest",
    "python3",
    "rdma-core",
    "runc",
    "systemd",
)


def read() -> dict[str, str]:
    """Return the version of DGX OS and of each of these packages that is installed."""
    # Each update appends a line, so the last one is current.
    releases = re.findall(r"^DGX_(?:SWBUILD|OTA)_VERSION=\"?([\d.]+)", files.read_text(DGX_RELEASE), re.MULTILINE)
    versions = {"DGX OS": releases[-1]} if releases else {}
    # dpkg-query fails if it does not know one of the names, and still lists the others.
    listing = run("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n", *PACKAGES)
    return versions | dict(re.findall(r"^installed (\S+) (\S+)$", listing.stdout, re.MULTILINE))
