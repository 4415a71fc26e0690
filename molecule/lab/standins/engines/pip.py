"""Stand-in for pip, which can install one thing: the stand-in Ray."""

import re
import sys
from pathlib import Path

from . import common


def main() -> None:
    asked = " ".join(sys.argv[1:])
    common.require(re.fullmatch(r"install --no-cache-dir ray\[default\]==[\d.]+", asked), f"unknown call: {asked}")
    Path("/opt/shims/ray.py").write_text("from standins.engines.ray import init, nodes\n")
    program = Path("/usr/local/bin/ray")
    program.write_text("#!/usr/bin/python3\nfrom standins.engines.ray import main\nmain()\n")
    program.chmod(0o755)
