"""An engine's container. Its settings reach it in a private folder, so no secret is among Docker's arguments."""

import csv
import io
import json
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import files
from ..command import run
from ..findings import FindingError, finding
from ..serving.spec import INSIDE, RUNTIME, Process, model_inside

NCCL_LOGS = "nccl"
# Named, or a reload of systemd takes them from a running container.
GPU_DEVICES = ("nvidia[0-9]*", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia-modeset")
# It sets library paths, and then runs its arguments.
NVIDIA_ENTRYPOINT = "nvidia_entrypoint.sh"


def name_of(deployment: str) -> str:
    return f"sparkrig-deployment-{deployment}"


def private_folder(deployment: str) -> Path:
    return RUNTIME / deployment / "private"


def mount(source: str | Path, target: str | Path, *, writable: bool = False) -> str:
    """Docker reads the option as CSV, which lets a path hold commas and colons."""
    text = io.StringIO()
    csv.writer(text).writerow(["type=bind", f"source={source}", f"target={target}", *["readonly"] * (not writable)])
    return f"--mount={text.getvalue().strip()}"


def model_mounts(deployment: str, folder: str) -> list[str]:
    """Files of the owner's on another disk are links in the store, and must be there too."""
    linked = {path.readlink(): path.resolve() for path in Path(folder).rglob("*") if path.is_symlink()}
    outside = [mount(real, named) for named, real in sorted(linked.items()) if named.is_absolute()]
    return [mount(folder, model_inside(deployment)), *outside]


def write_script(folder: Path, process: Process, more: Mapping[str, str]) -> None:
    """`more` are further files."""
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in process["environment"].items())
    script = f'set -e\n. {INSIDE}/environment\n{process["prelude"]}\nexec "$@"\n'
    shutil.rmtree(folder, ignore_errors=True)
    files.make_folder(files.RUNTIME, 0o700)
    files.make_folder(folder, 0o700)
    files.make_folder(folder / NCCL_LOGS)
    for name, text in {**process["files"], **more, "environment": exports, "launch": script}.items():
        files.write_atomically(folder / name, text, 0o600)


def kept_entrypoint(image: str) -> str:
    """Returns NVIDIA's entrypoint if the image has it. Any other may start an engine itself, and is left out."""
    outcome = run("docker", "image", "inspect", "--format={{json .Config}}", "--", image, timeout=60)
    if not outcome.ok:
        cure = "Run `sparkrig up`, which brings the image back."
        raise FindingError(finding("image_unavailable", "", outcome.complaint, f"Docker has {image}", cure=cure))
    words: list[str] = json.loads(outcome.stdout).get("Entrypoint") or []
    return next((word for word in words if word.rpartition("/")[2] == NVIDIA_ENTRYPOINT and " " not in word), "")


def command(deployment: str, process: Process, options: Sequence[str] = ()) -> list[str]:
    folder = private_folder(deployment)
    devices = [f"--device={path}" for pattern in GPU_DEVICES for path in sorted(Path("/dev").glob(pattern))]
    entrypoint = kept_entrypoint(process["image"])
    launch = ["bash"] if entrypoint else []
    return [
        *("docker", "run", f"--name={name_of(deployment)}", f"--cidfile={folder / 'container'}", "--pull=never"),
        *("--init", "--user=0", "--log-driver=none", mount(folder, INSIDE, writable=True)),
        *process["docker_options"],
        *(devices if "--gpus=all" in process["docker_options"] else ()),
        *options,
        f"--entrypoint={entrypoint or 'bash'}",
        *("--", process["image"], *launch, f"{INSIDE}/launch", *process["command"]),
    ]


def stop(deployment: str, seconds: int) -> None:
    run("docker", "stop", "-t", str(seconds), name_of(deployment), timeout=seconds + 30)


def remove(deployment: str) -> None:
    run("docker", "rm", "--force", name_of(deployment), timeout=60)
    shutil.rmtree(private_folder(deployment), ignore_errors=True)
