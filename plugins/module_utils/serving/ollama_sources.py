"""Gets weights into Ollama's store, by a pull or from files on the node.

Each source is kept under a name of its own, so that renaming or changing a deployment never fetches it again.
"""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .. import files
from ..findings import Finding, finding
from ..models import ollama_manifests, proofs, sources
from ..models.store import locations
from .api import Api, ApiError

NAMESPACE = "source/"


class SourceError(Exception):
    pass


def unavailable(node: str, deployment: str, source: str, error: Exception) -> Finding:
    return finding("model_unavailable", node, f"{deployment}: {error}", f"{source} is available to Ollama")


def on_hub(model: str) -> str:
    """The Hugging Face model that it names, if any. Ollama itself reads owner/name:tag as one of its library's."""
    return "" if ":" in model and "://" not in model else sources.on_hub(model)


def source_of(model: str) -> str:
    """As the model store names it. Empty if Ollama cannot take it."""
    return sources.read(model) if model.startswith("/") else on_hub(model) or sources.in_library(model)


def _in_store(model: str, revision: str = "") -> Path | None:
    location = locations().get(sources.key_of(source_of(model), revision))
    return Path(location["folder"]) if location else None


def revision_in_store(model: str, revision: str) -> dict[str, str]:
    """Return the revision that the model store gives this node, under the model's key, if the store has one."""
    key = sources.key_of(source_of(model), revision)
    location = locations().get(key)
    return {key: location["revision"]} if location else {}


def files_of(model: str, revision: str) -> Path | None:
    """Where it lies on this node: at its own path, or else in the model store. None if Ollama is to pull it."""
    if model.startswith("/"):
        return Path(model) if Path(model).exists() else _in_store(model) or Path(model)
    return _in_store(model, revision) if on_hub(model) else None


def parts_of(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise SourceError(f"{path} does not exist on this node")
    weights = sorted(path.glob("model*.safetensors")) or sorted(path.glob("consolidated*.safetensors"))
    if weights:
        extras = [*path.glob("*.json"), *path.glob("[!.]*/*.json"), *path.glob("tokenizer.model")]
        found = [*weights, *sorted([*extras, *path.glob("chat_template.jinja")])]
    else:
        found = sorted(path.glob("*.gguf"))
        models = [file for file in found if "mmproj" not in file.name]
        if len(models) != 1:
            raise SourceError(f"{path} holds no safetensors model and {len(models)} GGUF files; name one file")
    if broken := [file.name for file in found if not file.exists()]:
        raise SourceError(f"{path} has links that lead nowhere: {', '.join(broken)}")
    return found


def stored_name(source: str, path: Path | None) -> str:
    """Local files count as a new source when they change."""
    identity = source
    if path == Path(source):
        identity += repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in parts_of(path)])
    elif path:
        # In the model store, a folder is named after its revision.
        identity += path.name
    return f"{name_prefix(source)}:{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:12]}"


def current_name(source: str, revision: str, store: Path, last_good: str = "") -> str:
    """The name that it has, or will have, in this store. `last_good` is the one with which it last served."""
    path = files_of(source, revision)
    if path is None and on_hub(source):
        raise SourceError(f"{source} is not on this node yet; the role `models` brings it")
    # The owner may delete the files once they are imported.
    if path and not path.exists():
        imported = [one for one in ollama_manifests.read_all(store) if one.name.startswith(f"{name_prefix(source)}:")]
        if imported:
            return max(imported, key=lambda one: (one.name == last_good, one.path.stat().st_mtime)).name
    return stored_name(source, path)


def name_prefix(source: str) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", source.rstrip("/").rpartition("/")[2].lower()).strip("-")[:50] or "model"
    return f"{NAMESPACE}{readable}-{hashlib.sha256(source.encode(errors='replace')).hexdigest()[:6]}"


def _upload(api: Api, file: Path) -> str:
    with file.open("rb") as stream:
        digest = f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"
        try:
            api.call("HEAD", f"/api/blobs/{digest}")
        except ApiError:
            stream.seek(0)
            api.call("POST", f"/api/blobs/{digest}", stream)
    return digest


def _share(file: Path, store: Path) -> str:
    """Gives Ollama a verified file of the model store as a hard link. Returns its digest, or nothing if it cannot.

    Ollama sets the times of a GGUF, which takes owning it. So one that is also the owner's file is not shared.
    """
    status, blobs, digest = file.lstat(), (store / "blobs").stat(), proofs.known(file)
    is_gguf = file.suffix == ".gguf" or file.name.startswith("sha256-")
    is_ours = stat.S_ISREG(status.st_mode) and (status.st_nlink == 1 or status.st_uid == blobs.st_uid)
    if not digest or not status.st_mode & stat.S_IROTH or (is_gguf and not is_ours):
        return ""
    try:
        os.link(file.resolve(), store / "blobs" / f"sha256-{digest}")
    except OSError as error:
        return f"sha256:{digest}" if isinstance(error, FileExistsError) else ""
    if is_gguf:
        os.chown(file, blobs.st_uid, blobs.st_gid)
    return f"sha256:{digest}"


@contextmanager
def keeping_proofs(model: str, revision: str, store: Path) -> Iterator[None]:
    """Linking and importing move the times of the model store's files, and leave their content."""
    with ExitStack() as stack:
        for file in folder.rglob("*") if (folder := _in_store(model, revision)) else ():
            if file.is_file():
                stack.enter_context(proofs.kept(file, touched_by=store.stat().st_uid if store.exists() else None))
        yield


def pull(api: Api, source: str, name: str, store: Path) -> None:
    """Ollama skips the blobs that it has, so it is first given those of the model store."""
    for file in folder.glob("sha256-*") if (folder := _in_store(source)) else ():
        _ = _share(file, store) or _upload(api, file)
    api.follow("/api/pull", {"model": source})
    api.call("POST", "/api/copy", {"source": source, "destination": name})
    api.call("DELETE", "/api/delete", {"model": source})


def import_files(api: Api, source: Path, name: str, store: Path, *, share: bool = False) -> None:
    """Files go through the API, so the service account needs no access to the owner's folders."""
    folder = source if source.is_dir() else source.parent
    digests: dict[Path, str] = {}
    try:
        for file in parts_of(source):
            digests[file] = (_share(file, store) if share else "") or _upload(api, file)
        named = {str(file.relative_to(folder)): digest for file, digest in digests.items()}
        api.follow("/api/create", {"model": name, "files": named})
    finally:
        # Safetensors are converted, and the uploaded copy would stay in the store for ever.
        in_use = "".join(files.read_text(path) for path in (store / "manifests").rglob("*"))
        for digest in digests.values():
            if digest not in in_use:
                (store / "blobs" / digest.replace(":", "-")).unlink(missing_ok=True)
