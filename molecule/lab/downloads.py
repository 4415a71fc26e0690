"""What nodes would fetch from the internet: an Ollama release and a model. Both are real, and cached."""

import asyncio
import hashlib
import os
import platform
import tempfile

from .machine import CACHE, role_default, run, say

FOLDER = CACHE / "downloads"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODEL_FILES = (
    "config.json",
    "generation_config.json",
    "merges.txt",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
)


def _ollama_release() -> None:
    """Pack conda-forge's CPU build of the pinned version the way that Ollama lays out a release."""
    version = role_default("ollama", "version")
    release = FOLDER / "ollama" / f"v{version}"
    if (release / "sha256sum.txt").exists():
        return
    import rattler

    say(f"getting Ollama {version} from conda-forge")
    release.mkdir(parents=True, exist_ok=True)
    archive = release / f"ollama-linux-{'arm64' if platform.machine() == 'aarch64' else 'amd64'}.tar.zst"
    with tempfile.TemporaryDirectory() as prefix:
        wanted = [f"ollama =={version} cpu*"]
        records = asyncio.run(rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()))
        asyncio.run(rattler.install(records, prefix, cache_dir=CACHE / "conda", show_progress=False))
        run("tar", "--zstd", "--owner=0", "--group=0", "--mode=a+rX,go-w", "-cf", archive, "-C", prefix, "bin", "lib")
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    (release / "sha256sum.txt").write_text(f"{checksum}  ./{archive.name}\n")


def _model() -> None:
    folder = FOLDER / "models" / MODEL.partition("/")[2]
    complete = folder / ".complete"
    if complete.exists():
        return
    # Its bars are drawn again at exit, over the answers.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from huggingface_hub import hf_hub_download

    say(f"downloading {MODEL} (272 MB)")
    # One by one, since a mirror may not list the files of the commit that it names.
    for name in MODEL_FILES:
        hf_hub_download(MODEL, name, local_dir=folder)
    complete.touch()


def fetch() -> None:
    _ollama_release()
    _model()
