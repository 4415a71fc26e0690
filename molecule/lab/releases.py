"""An earlier release of sparkrig, taken from git history, and its command."""

import json
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

from .machine import CHECKOUT, LabError, run

# Version 0.8.1, the oldest from which an upgrade is promised.
OLDEST = "9fc9361"


def require_commit(commit: str, repository: Path = CHECKOUT) -> None:
    try:
        run("git", "cat-file", "-e", f"{commit}^{{commit}}", cwd=repository)
    except LabError:
        raise LabError(
            f"the upgrade starts from commit {commit}, which {repository} lacks. "
            "In a shallow clone, run `git fetch --unshallow`; a copy without history needs a full clone."
        ) from None


class Release:
    def __init__(self, commit: str, folder: Path) -> None:
        """Unpack the commit into `folder`, which must not exist."""
        require_commit(commit)
        self.folder = folder
        folder.mkdir()
        archive = folder.with_suffix(".tar")
        run("git", "archive", f"--output={archive}", commit, cwd=CHECKOUT)
        with tarfile.open(archive) as packed:
            packed.extractall(folder, filter="data")

    def _python(self, *arguments: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
        # The checkout is installed in this Python too. PYTHONPATH comes before it.
        own = {"PYTHONPATH": f"{self.folder}/src{os.pathsep}{self.folder}/collections"}
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=self.folder,
            env=os.environ | own | environment,
            capture_output=True,
            text=True,
            check=False,
        )

    def sparkrig(self, *words: str | Path, **environment: str) -> Any:
        """Run the release's command, which must succeed, and return its result."""
        done = self._python("-c", "from sparkrig.cli import app; app()", *words, "--json", **environment)
        if done.returncode:
            raise LabError(f"the earlier release's `sparkrig {words[0]}` failed:\n{done.stdout}{done.stderr}")
        return json.loads(done.stdout)

    def sources_of(self, *words: str | Path) -> set[Path]:
        """Run a command, and return the files that the command, its tasks and its modules came from."""
        log = self.folder.with_suffix(".log")
        self.sparkrig(*words, ANSIBLE_LOG_PATH=str(log), ANSIBLE_VERBOSITY="3")
        of_ansible = re.findall(r"(?:task path:|Using module file) (/[^:\n]+)", log.read_text())
        of_command = self._python("-c", "import sparkrig.cli; print(sparkrig.cli.__file__)").stdout.strip()
        return {Path(name) for name in (of_command, *of_ansible) if "/site-packages/ansible/" not in name}
