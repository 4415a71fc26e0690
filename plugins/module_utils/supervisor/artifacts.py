"""What is made once, on one node, and copied to the others: an image with something added, or a folder of files."""

import hashlib
import json
import shutil
import time
from pathlib import Path
from typing import Any, TypedDict
from urllib.error import HTTPError

from .. import files, records
from ..command import run
from ..findings import FindingError, faults, finding
from ..job_progress import Progress
from ..models import images, proofs, store, web
from ..models.store import Item
from ..serving.spec import Process
from . import container, one_off, resources

OUTPUT = "/output"
BUILD_SECONDS = 4 * 3600


class Download(TypedDict):
    url: str
    # SHA-256 or SHA-512.
    checksum: str


class Artifact(TypedDict):
    # In words.
    what: str
    # The tag of an image or the path of a folder, which is named after all that goes into it.
    place: str
    # What makes it. For a folder, it writes to OUTPUT, and sees the model.
    process: Process | None
    deployment: str
    model_folder: str
    memory_bytes: int
    downloads: dict[str, Download]


class Made(TypedDict):
    content: str
    items: list[Item]
    size: int


def _failed(artifact: Artifact, cause: str) -> FindingError:
    return FindingError(finding("build_failed", "", f"{artifact['what']}: {cause[-900:]}", "it can be made"))


def _make_image(artifact: Artifact, process: Process) -> None:
    with one_off.finished("build", process, BUILD_SECONDS) as (name, outcome):
        if outcome.ok:
            base = json.loads(run("docker", "image", "inspect", "--", process["image"]).stdout)[0]["Config"]
            # A commit would keep the build's own command.
            kept = [f"--change={key.upper()} {json.dumps(base.get(key) or [])}" for key in ("Entrypoint", "Cmd")]
            outcome = run("docker", "commit", *kept, name, artifact["place"], timeout=BUILD_SECONDS)
    if not outcome.ok:
        raise _failed(artifact, outcome.complaint)


def _download(artifact: Artifact, download: Download, target: Path, progress: Progress) -> None:
    digest = hashlib.sha512() if len(download["checksum"]) == 128 else hashlib.sha256()
    try:
        with web.get(download["url"], {}) as response, target.open("wb") as stream:
            while block := response.read(2**20):
                digest.update(block)
                progress.add(stream.write(block))
    except HTTPError as error:
        raise _failed(artifact, f"{download['url']}: HTTP {error.code}") from None
    except FindingError as error:
        raise _failed(artifact, f"{download['url']}: {error.finding['measured']}") from None
    if digest.hexdigest() != download["checksum"]:
        raise _failed(artifact, f"{download['url']} has the checksum {digest.hexdigest()}, not {download['checksum']}")


def _build(artifact: Artifact, process: Process, folder: Path) -> None:
    """It loads the model, so it takes its turn like a start."""
    turn, name = resources.Turn(), artifact["deployment"]
    while turn.take(f"the build for {name}"):
        time.sleep(1)
    for found in faults(resources.drop_page_cache("") + resources.check_memory("", name, artifact["memory_bytes"])):
        raise FindingError(found)
    mounts = [container.mount(folder, OUTPUT, writable=True), *container.model_mounts(name, artifact["model_folder"])]
    with one_off.finished("build", process, BUILD_SECONDS, mounts) as (_, outcome):
        if not outcome.ok:
            raise _failed(artifact, outcome.complaint)
    turn.release()


def _manifest(artifact: Artifact) -> Path:
    return Path(artifact["place"] + ".json")


def _make_folder(artifact: Artifact, progress: Progress) -> None:
    folder, scratch = Path(artifact["place"]), Path(artifact["place"] + ".partial")
    shutil.rmtree(scratch, ignore_errors=True)
    files.make_folder(scratch)
    try:
        for name, download in artifact["downloads"].items():
            _download(artifact, download, scratch / name, progress)
        if artifact["process"]:
            _build(artifact, artifact["process"], scratch)
        shutil.rmtree(folder, ignore_errors=True)
        scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    for path in paths:
        path.chmod(0o644)
    items = [Item(target=str(path), size=path.stat().st_size, digest=proofs.digest_of(path)) for path in paths]
    files.write_atomically(_manifest(artifact), records.text_of({"items": items}))


def _is_whole(items: list[Item]) -> bool:
    return bool(items) and all(store.matches(Path(item["target"]), item) for item in items)


def find(artifact: Artifact) -> Made | None:
    if not artifact["place"].startswith("/"):
        image = images.inspect(artifact["place"])
        return Made(content=image["content"], items=[], size=image["size"]) if image else None
    items = json.loads(files.read_text(_manifest(artifact)) or "{}").get("items", [])
    return Made(content="", items=items, size=sum(item["size"] for item in items)) if _is_whole(items) else None


def make(artifact: Artifact, progress: Progress) -> dict[str, Any]:
    if made := find(artifact):
        return {"made": made}
    progress.begin(f"making {artifact['what']}", 0)
    if artifact["place"].startswith("/"):
        _make_folder(artifact, progress)
    elif artifact["process"]:
        _make_image(artifact, artifact["process"])
    if not (made := find(artifact)):
        raise _failed(artifact, "nothing came of it")
    return {"changed": True, "made": made}


def adopt(artifact: Artifact, made: Made, is_due: bool) -> dict[str, Any]:
    """Gives what has arrived its name, or says that it is still to come."""
    if (here := find(artifact)) and (here["content"], here["items"]) == (made["content"], made["items"]):
        return {"is_lacking": False}
    if made["content"] and images.inspect(images.own_name(made["content"])):
        images.tag(images.own_name(made["content"]), artifact["place"])
    elif _is_whole(made["items"]):
        files.write_atomically(_manifest(artifact), records.text_of({"items": made["items"]}))
    elif is_due:
        raise FindingError(finding("copy_failed", "", f"{artifact['what']} is not there", "it has arrived"))
    else:
        return {"is_lacking": True}
    return {"changed": True, "is_lacking": False}
