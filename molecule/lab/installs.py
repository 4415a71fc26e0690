"""Installs the working tree in each way that users can, and converges bare nodes from outside the checkout."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .machine import CHECKOUT, LabError, run, say
from .nodes import Lab
from .scenarios import PAIR

Command = list[str | Path]


def copy_of_tree(destination: Path) -> Path:
    """What a commit of the working tree would hold."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in filter(None, listed.split("\0")):
        if os.path.lexists(CHECKOUT / name):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, destination / name, follow_symlinks=False)
    return destination


def _venv_with(scratch: Path, requirement: str | Path) -> Path:
    run(sys.executable, "-m", "venv", scratch / "venv")
    run(scratch / "venv/bin/pip", "install", "--quiet", requirement)
    return scratch / "venv/bin"


def from_wheel(tree: Path, scratch: Path) -> Command:
    run(sys.executable, "-m", "build", "--outdir", scratch / "dist", tree)
    return [_venv_with(scratch, next(scratch.glob("dist/*.whl"))) / "sparkrig", "up"]


def from_git_url(tree: Path, scratch: Path) -> Command:
    identity = ("-c", "user.name=lab", "-c", "user.email=lab@localhost", "-c", "commit.gpgsign=false")
    for words in (("init",), ("add", "--all"), (*identity, "commit", "--message=Snapshot")):
        run("git", *words, cwd=tree)
    return [_venv_with(scratch, f"git+{tree.as_uri()}") / "sparkrig", "up"]


def from_collection_tarball(tree: Path, scratch: Path) -> Command:
    programs = _venv_with(scratch, "ansible-core")
    galaxy = (programs / "ansible-galaxy", "collection")
    run(*galaxy, "build", "--output-path", scratch / "dist", tree, cwd=scratch)
    run(*galaxy, "install", next(scratch.glob("dist/*.tar.gz")), cwd=scratch, env=_environment(scratch))
    return [programs / "ansible-playbook", "sparkrig.cluster.site"]


def _environment(scratch: Path) -> dict[str, str]:
    """Nothing in it leads back to the checkout."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHONPATH"))}
    return kept | {"PATH": os.defpath, "ANSIBLE_HOME": str(scratch / "ansible")}


def _converge(install: Callable[[Path, Path], Command]) -> None:
    say(f"installing {install.__name__.replace('_', ' ')}")
    with tempfile.TemporaryDirectory() as folder, Lab("default").fresh() as lab:
        scratch = Path(folder)
        command = install(copy_of_tree(scratch / "tree"), scratch)
        shutil.rmtree(scratch / "tree")
        output = run(*command, f"--inventory={lab.inventory}", cwd=scratch, env=_environment(scratch))
    served = re.search(rf"chat (is served|\(ollama, \S+\)) on {', '.join(PAIR)}\b", output)
    if not served or "is Paris" not in output:
        raise LabError(f"expected an answer, and a replica on each node:\n{output}")


def main() -> None:
    ways = (from_wheel, from_git_url, from_collection_tarball)
    for install in ways:
        _converge(install)
    print(f"{len(ways)} passed, 0 failed")
