"""LM Studio's headless daemon, llmster: one for each deployment, with its model linked from the store."""

from collections.abc import Mapping
from typing import ClassVar

from ...module_utils.serving.spec import Process
from ...module_utils.supervisor.artifacts import Artifact, Download
from ..models import fit
from ..values import BadValueError
from .base import Deployment, Sizing
from .flags import Owned, owned
from .from_store import FromStore, Rank, bare_process, downloaded

ARCHIVE = "llmster.tar.gz"
PLATFORMS = {"aarch64": "arm64", "x86_64": "x64"}
CHECKSUMS = {
    "0.0.25-1-linux-arm64": "9743cfce0fd1e2b76f4fcbef6fbe4ed68f4e953781c0eba5c5db33308209f007"
    "939f3f946995618f22f8c4bb977919408c23a5cbbb369f530e2c92738f6891bc",
    "0.0.25-1-linux-x64": "4d119af740379fc7509894d761a85183420a6dd3cb994596a1b6e4b37208a5d3"
    "e8cb94ffe583115b1473a6722bab5fffc09b90eb22c755f5dde1458774ab4951",
}


def _archive(rank: Rank) -> Artifact:
    settings = rank.settings
    release = f"{settings['lmstudio_version']}-linux-{PLATFORMS.get(rank.architecture, rank.architecture)}"
    url = f"{settings['lmstudio_release_url'].rstrip('/')}/{release}.full.tar.gz"
    checksum = settings["lmstudio_checksum"].strip().lower().removeprefix("sha512:") or CHECKSUMS.get(release, "")
    if len(checksum) != 128:
        cure = f"Set lmstudio_checksum to what {url}.sha512 says."
        raise BadValueError(f"no checksum for LM Studio {release}", "a SHA-512", cure)
    return downloaded(f"LM Studio {release}", "lmstudio", {ARCHIVE: Download(url=url, checksum=checksum)})


class LmStudio(FromStore):
    title = "LM Studio"
    usual_port = 1234
    overhead_bytes = fit.GGUF_OVERHEAD
    # It answers 200 on any path, but with JSON only on those that it knows.
    ready_path = "/v1/models"
    packages = ("libatomic1", "libgomp1")
    honoured_keys = ("args",)
    alternatives: ClassVar[Mapping[str, str]] = {
        "image": "LM Studio runs from a release; choose it with lmstudio_version.",
        "memory_gib": "LM Studio has no memory limit; lower context or concurrency.",
    }
    owned_flags: ClassVar[Mapping[str, Owned]] = {
        **owned("--context-length -c", key="context"),
        **owned("--parallel", key="concurrency"),
        **owned("--identifier", cure="Clients send the deployment's name."),
        **owned("--gpu", cure="A Spark has one pool of memory, so the whole model goes to the GPU."),
        **owned("--ttl --estimate-only", cure="A deployment keeps its model loaded."),
    }
    owned_variables: ClassVar[Mapping[str, str]] = {"HOME": "Each deployment has a home of its own."}

    def misfit(self, deployment: Deployment, sizing: Sizing, is_gguf: bool) -> BadValueError | None:
        cure = "Name a GGUF repository, as in lmstudio-community/gpt-oss-20b-GGUF, or serve it with vllm."
        return None if is_gguf else BadValueError("safetensors", "a GGUF, for LM Studio", cure)

    def command(self, rank: Rank) -> list[str]:
        """The supervisor puts the key that LM Studio gives the model in place of MODEL."""
        deployment = rank.deployment
        words = ["lms", "load", "MODEL", "--identifier", deployment["name"]]
        words += ["--context-length", str(rank.sizing["context"])]
        words += ["--parallel", str(deployment["concurrency"])] * (rank.sizing["task"] == "chat")
        return [*words, "--gpu", "max" if rank.gpu else "off", "--yes", *deployment["args"]]

    def artifacts(self, rank: Rank) -> list[Artifact]:
        return [_archive(rank)]

    def process(self, rank: Rank) -> Process:
        return {**bare_process("", self.command(rank)), "files": {"archive": f"{_archive(rank)['place']}/{ARCHIVE}"}}
