"""What the engines that run in containers have in common."""

import textwrap
from abc import abstractmethod
from typing import Any

from ...module_utils.serving.spec import INSIDE, Process
from ...module_utils.supervisor.artifacts import Artifact, Download
from ...module_utils.supervisor.container import NCCL_LOGS, mount
from ..models import fit
from ..values import BadValueError
from .base import Deployment, Sizing
from .from_store import FromStore, Rank, bare_process, digest_of, downloaded

KEYS = ("preset", "image", "tensor_parallel", "pipeline_parallel", "kv_dtype", "memory_gib", "args", "mounts")
BY_THE_PLAN = "The plan sets it, from the keys nodes and layout."
BY_MEMORY = "The plan works it out from context and concurrency; memory_gib sets a size."
NO_KEY = "An engine's own key leaves routes open, so it listens on loopback instead."
NO_OFFLOAD = "A Spark has one pool of memory, so nothing would be freed."
NO_FILE = "A file could overrule the plan. Put its flags in args."
FOR_REPLICAS = "Use layout: replicas."
VARIABLES = {
    "NCCL_IB_GID_INDEX": "Use sparkrig_gid_index, which the gate verifies.",
    **dict.fromkeys(("NCCL_DEBUG", "NCCL_DEBUG_FILE"), "NCCL's log proves the transport; see `sparkrig logs`."),
    **dict.fromkeys(("NCCL_DEBUG_SUBSYS", "NCCL_NET", "NCCL_IB_HCA", "NCCL_IB_DISABLE"), "Use nccl_extra_variables."),
}
CACHE = "/root/.cache"
_PTXAS = "/usr/local/cuda/bin/ptxas"
# Docker's default is too few files for NCCL and Ray, and Triton's own assembler does not know the GB10.
PRELUDE = f"""\
ulimit -n "$(ulimit -Hn)"
if [ -x {_PTXAS} ]; then export TRITON_PTXAS_PATH="${{TRITON_PTXAS_PATH:-{_PTXAS}}}"; fi
"""
_ENVIRONMENT = {
    "HOME": "/root",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
    "PYTHONUNBUFFERED": "1",
    "TRITON_CACHE_DIR": f"{CACHE}/triton",
    "CUDA_CACHE_PATH": f"{CACHE}/cuda",
}
# Ends the program as soon as argparse has taken its command line.
_PARSE_ONLY = """\
import argparse, contextlib, os, runpy, sys
def parse_and_end(parser, *words, parse=argparse.ArgumentParser.parse_args, **options):
    given = parse(parser, *words, **options)
{further}    os._exit(0)
argparse.ArgumentParser.parse_args = parse_and_end
runpy.run_module(sys.argv.pop(1), run_name="__main__")
sys.exit("Its parser was never asked.")
"""
_ENCODINGS = {
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
}


def docker_options(settings: Any, *, gpu: bool, rdma: bool) -> list[str]:
    limits = (f"--ulimit=memlock={settings['serving_memlock']}", "--ulimit=stack=67108864")
    rights = ("--cap-add=IPC_LOCK", "--cap-add=SYS_NICE")
    devices = ["--gpus=all"] * gpu + ["--device=/dev/infiniband"] * (gpu and rdma)
    # When memory runs out, the engine should go before sshd.
    return ["--network=host", "--ipc=host", "--oom-score-adj=500", *limits, *rights, *devices]


def keeps_entrypoint(reference: str) -> bool:
    """This only feeds a spec's id, whose change would restart deployments. The node asks the image itself."""
    return "nvidia/" in reference


def nccl_log() -> dict[str, str]:
    return {"NCCL_DEBUG_FILE": f"{INSIDE}/{NCCL_LOGS}/%h.%p"}


def baked(what: str, image: str, script: str) -> Artifact:
    """An image with something added."""
    process = bare_process(image, ["bash", "-ec", script])
    process["docker_options"] = ["--network=host"]
    place = f"localhost/sparkrig-baked:{digest_of(image, script)}"
    return Artifact(
        what=what, place=place, process=process, deployment="", model_folder="", memory_bytes=0, downloads={}
    )


def parse_only(module: str, words: list[str], further: str = "") -> list[str]:
    """`further` is Python that judges what `parser` has `given`."""
    return ["python3", "-c", _PARSE_ONLY.format(further=textwrap.indent(further, "    ")), module, *words]


def _encodings(rank: Rank) -> list[Artifact]:
    """gpt-oss would fetch its vocabulary at every start."""
    site = rank.settings["serving_encodings_url"].rstrip("/")
    downloads = {f"{n}.tiktoken": Download(url=f"{site}/{n}.tiktoken", checksum=c) for n, c in _ENCODINGS.items()}
    return [downloaded("the vocabulary of gpt-oss", "encodings", downloads)] * (rank.sizing["family"] == "gpt_oss")


class InContainer(FromStore):
    can_split = True
    overhead_bytes = fit.TORCH_OVERHEAD
    honoured_keys: tuple[str, ...] = KEYS

    def misfit(self, deployment: Deployment, sizing: Sizing, is_gguf: bool) -> BadValueError | None:
        cure = "Serve it with ollama or lmstudio, or name the repository that it was converted from."
        return BadValueError("a GGUF", f"safetensors, for {self.title}", cure) if is_gguf else None

    @abstractmethod
    def parser_command(self, rank: Rank) -> list[str]: ...

    def additions(self, rank: Rank) -> list[Artifact]:
        """The image to run, if it is not the declared one."""
        return []

    def artifacts(self, rank: Rank) -> list[Artifact]:
        return self.additions(rank) + _encodings(rank)

    def process(self, rank: Rank) -> Process:
        image, store = rank.provision["image"], rank.provision["store"]
        folders = [artifact["place"] for artifact in _encodings(rank)]
        process = bare_process(next((one["place"] for one in self.additions(rank)), image), self.command(rank))
        process["keeps_entrypoint"] = keeps_entrypoint(rank.deployment["image"])
        process["prelude"] = PRELUDE
        process["docker_options"] = [
            *docker_options(rank.settings, gpu=rank.gpu, rdma=rank.rdma and rank.is_split),
            # Compiled kernels suit only the image that made them.
            f"--mount=type=volume,source=sparkrig-cache-{digest_of(image)},target={CACHE}",
            *(mount(path, path) for path in dict.fromkeys([store, *folders, *rank.deployment["mounts"]])),
        ]
        process["environment"] = _ENVIRONMENT | {"HF_HUB_CACHE": f"{store}/hub"} | rank.network | nccl_log()
        process["environment"] |= {"TIKTOKEN_ENCODINGS_BASE": folders[0]} if folders else {}
        return process

    def flag_check(self, rank: Rank) -> Process:
        process = bare_process(rank.provision["image"], self.parser_command(rank))
        process["keeps_entrypoint"] = keeps_entrypoint(rank.deployment["image"])
        # vLLM builds its parser for the device that it finds.
        process["docker_options"] = ["--network=none", *["--gpus=all"] * rank.gpu]
        process["environment"] = dict(_ENVIRONMENT)
        return process
