"""The command that runs a rank's engine."""

import math
import sys
from collections.abc import Mapping

from ..serving.spec import NODE_PROGRAM, Spec
from . import container

# An engine measures what is free only once its own processes are up.
OWN_PROCESSES_BYTES = 3 * 2**30


def command(spec: Spec, secrets: Mapping[str, str], least_free: int) -> list[str]:
    """For a container, it also writes the private folder that the command names."""
    name, process, folder = spec["name"], spec["process"].copy(), spec["model_folder"]
    if not process["image"]:
        return [sys.executable, "-I", str(NODE_PROGRAM), "ollama" if "ollama" in spec else "lmstudio", name]
    if asked := process["share_of_free"]:
        share = min(0.95, math.ceil(1000 * asked["size"] / max(1, least_free - OWN_PROCESSES_BYTES)) / 1000)
        process["command"] = [*process["command"], f"{asked['flag']}={share}"]
    container.write_script(container.private_folder(name), process, secrets)
    return container.command(name, process, container.model_mounts(name, folder) if folder else ())
