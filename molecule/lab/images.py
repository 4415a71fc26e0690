"""Builds the node images, once for each version of their sources."""

import hashlib
import os
import shutil
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .machine import CACHE, DEBIAN_KEYRING, LIMITS, as_root, podman, role_default, say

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


def _digest(folder: Path, arguments: str) -> str:
    digest = hashlib.sha256(arguments.encode())
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(str(path.relative_to(folder)).encode() + path.read_bytes())
    return digest.hexdigest()[:12]


def build_from(
    folders: Mapping[str, Path], target: str, arguments: Mapping[str, str], unchanging: Mapping[str, Path] | None = None
) -> str:
    """`folders` make up the context, by their place in it. Those that are `unchanging` are too large to hash."""
    base = os.environ.get("SPARKRIG_LAB_BASE_IMAGE") or _debian_image()
    settings = [f"--build-arg={name}={value}" for name, value in {**arguments, "BASE": base}.items()]
    with tempfile.TemporaryDirectory() as scratch:
        context = Path(scratch, "context")
        for place, folder in folders.items():
            shutil.copytree(folder, context / place, ignore=shutil.ignore_patterns("__pycache__"))
        # Nodes trust what this machine trusts, for package sources behind a proxy.
        bundle = ssl.get_default_verify_paths().cafile
        (context / "host-ca.crt").write_bytes(Path(bundle).read_bytes() if bundle else b"")
        image = f"localhost/sparkrig-lab-{target}:{_digest(context, repr(settings))}"
        if not _exists(image):
            say(f"building {image}")
            for place, folder in (unchanging or {}).items():
                shutil.copytree(folder, context / place, symlinks=True)
            options = ("--layers", "--network=host", *settings, f"--target={target}")
            podman("build", *LIMITS, *options, "--tag", image, context)
    return image


def build(target: str, **arguments: str) -> str:
    """Return the image for a stage of the Containerfile."""
    return build_from({"": HERE / "image", "standins": HERE / "standins"}, target, arguments)


def build_disk() -> Path:
    """Return a folder with the kernel and the root file system of the virtual machines."""
    packages = " ".join(role_default("base_os", "packages") + role_default("fabric", "packages"))
    image = build("vm", ROLE_PACKAGES=packages, OLLAMA_VERSION=role_default("ollama", "version"))
    folder = CACHE / "disks" / image.rpartition(":")[2]
    if not folder.exists():
        say("packing the disk")
        shutil.rmtree(folder.parent, ignore_errors=True)
        scratch = folder.with_suffix(".partial")
        scratch.mkdir(parents=True)
        root = podman("image", "mount", image)
        try:
            as_root("mkfs.ext4", "-q", "-d", root, scratch / "root.ext4", "6G")
            as_root("cp", "--dereference", f"{root}/vmlinuz", f"{root}/initrd.img", scratch)
        finally:
            podman("image", "unmount", image)
        as_root("chown", "--recursive", str(os.getuid()), scratch)
        scratch.rename(folder)
    return folder
