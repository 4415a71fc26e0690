"""Downloads weights. Those on the Hub come through huggingface_hub, which lives in an environment of its own."""

import os
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

from .. import files
from ..command import run
from ..findings import Finding, FindingError, finding
from ..job_progress import Progress
from . import library, proofs, sources, store
from .hub import Hub
from .store import Item

FILES_AT_ONCE = 8
SYSTEM_CERTIFICATES = Path("/etc/ssl/certs/ca-certificates.crt")
SETTINGS = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DOWNLOAD_TIMEOUT": "60"}


class Download(TypedDict):
    item: Item
    source: str
    revision: str
    path: str


def enter_environment(node: str, version: str, progress: Progress) -> None:
    """Starts this program again under the environment's Python, unless that is what runs it."""
    home = files.PROGRAMS / "huggingface_hub" / version
    if Path(sys.prefix) == home:
        return
    python = str(home / "bin/python")
    if not run(python, "-I", "-c", "import huggingface_hub.file_download").ok:
        progress.begin(f"installing huggingface_hub {version}", 0)
        install = (
            python,
            "-m",
            "pip",
            "install",
            "--no-cache-dir",
            "--only-binary=:all:",
            f"huggingface_hub=={version}",
        )
        for command in ((sys.executable, "-m", "venv", "--clear", str(home)), install):
            if not (outcome := run(*command, timeout=900)).ok:
                raise FindingError(finding("downloader_missing", node, outcome.complaint, f"it installs in {home}"))
    os.execv(python, [python, "-I", *sys.argv])


def _fetch_from_hub(hub: Hub, download: Download) -> None:
    from huggingface_hub import constants, file_download, hf_hub_download

    item, partial = download["item"], store.partial_of(download["item"])
    if item["size"] > constants.MAX_HTTP_DOWNLOAD_SIZE:
        # The Hub offers such files through Xet only, which cannot resume.
        scratch = store.scratch_of(item)
        shutil.rmtree(scratch, ignore_errors=True)
        repository, path = download["source"].partition(":")[0], download["path"]
        settings = {"revision": download["revision"], "endpoint": hub.endpoint, "token": hub.token or False}
        Path(hf_hub_download(repository, path, local_dir=scratch, **settings)).replace(partial)  # type: ignore[call-overload]
        shutil.rmtree(scratch)
        return
    # hf_hub_download would begin an interrupted file anew.
    with os.fdopen(store.open_partial(item), "r+b") as stream:
        have = stream.seek(0, os.SEEK_END)
        if have < item["size"]:
            url = hub.url_of(download["source"], download["revision"], download["path"])
            file_download.http_get(url, stream, resume_size=have, headers=hub.headers(), expected_size=item["size"])


def _download(hub: Hub, download: Download) -> None:
    item, partial = download["item"], store.partial_of(download["item"])
    if store.matches(Path(item["target"]), item):
        return
    # What was left from before may itself be damaged.
    for _ in range(2 if partial.exists() else 1):
        if sources.kind_of(download["source"]) == "hub":
            _fetch_from_hub(hub, download)
        else:
            library.fetch(download["source"], item)
        if proofs.digest_of(partial, len(item["digest"]), afresh=True) == item["digest"]:
            with os.fdopen(store.open_partial(item), "rb") as stream:
                store.give_name(item, stream.fileno())
            return
        proofs.forget(partial)
        partial.unlink()
    raise OSError("what arrived does not have the hash that was listed")


def download_all(node: str, hub: Hub, downloads: Sequence[Download], progress: Progress) -> list[Finding]:
    for name, value in SETTINGS.items():
        os.environ.setdefault(name, value)
    if SYSTEM_CERTIFICATES.exists():
        os.environ.setdefault("SSL_CERT_FILE", str(SYSTEM_CERTIFICATES))
    items = [download["item"] for download in downloads]
    names = ", ".join(sorted({download["source"] for download in downloads}))
    progress.begin(f"downloading {names}", sum(i["size"] for i in items), lambda: sum(map(store.bytes_present, items)))
    found: list[Finding] = []

    def attempt(download: Download) -> None:
        try:
            if not found:
                _download(hub, download)
        except Exception as error:
            # The client raises errors of several libraries, and their text may hold a signed address.
            cause = " ".join(word.partition("?")[0] for word in str(error).split())[:300] or type(error).__name__
            measured = f"{download['source']}, {download['path']}: {cause}"
            found.append(finding("download_failed", node, measured, "the whole file"))

    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        list(pool.map(attempt, downloads))
    return found[:1]
