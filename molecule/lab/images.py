"""Builds the node images, once for each version of their sources."""

import hashlib
import os
import shutil
import ssl
import tempfile
from pathlib import Path

from .machine import DEBIAN_KEYRING, LIMITS, as_root, podman, say

HERE = Path(__file__).parent
DEBIAN_IMAGE = "localhost/sparkrig-lab-debian:trixie"


def _exists(image: str) -> bool:
    return bool(podman("images", "--quiet", "--filter", f"reference={image}"))


def _debian_image() -> str:
    """Debian 13 is the nearest cousin of a Spark's Ubuntu 24.04 that can be had without a registry."""
    if not _exists(DEBIAN_IMAGE):
        say("bootstrapping Debian 13")
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "root.tar")
            as_root("mmdebstrap", "--variant=apt", f"--keyring={DEBIAN_KEYRING}", "trixie", archive)
            podman("import", archive, DEBIAN_IMAGE)
    return DEBIAN_IMAGE


def _digest(folder: Path, base: str) -> str:
    digest = hashlib.sha256(base.encode())
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(str(path.relative_to(folder)).encode() + path.read_bytes())
    return digest.hexdigest()[:12]


def build(target: str) -> str:
    """Return the image for a stage of the Containerfile."""
    base = os.environ.get("SPARKRIG_LAB_BASE_IMAGE") or _debian_image()
    with tempfile.TemporaryDirectory() as scratch:
        context = Path(scratch, "context")
        shutil.copytree(HERE / "image", context)
        shutil.copytree(HERE / "standins", context / "standins", ignore=shutil.ignore_patterns("__pycache__"))
        # Nodes trust what this machine trusts, for package sources behind a proxy.
        bundle = ssl.get_default_verify_paths().cafile
        (context / "host-ca.crt").write_bytes(Path(bundle).read_bytes() if bundle else b"")
        image = f"localhost/sparkrig-lab-{target}:{_digest(context, base)}"
        if not _exists(image):
            say(f"building {image}")
            options = ("--layers", "--network=host", f"--build-arg=BASE={base}", f"--target={target}")
            podman("build", *LIMITS, *options, "--tag", image, context)
    return image
