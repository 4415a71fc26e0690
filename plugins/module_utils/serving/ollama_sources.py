"""Gets weights into Ollama's store, by a pull or from files on the node.

Each source is kept under a name of its own, so that renaming or changing a deployment never fetches it again.
"""

import hashlib
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from .. import files
from ..models import proofs, sources
from ..models.store import locations
from .api import Api, ApiError

NAMESPACE = "source/"


class SourceError(Exception):
    pass


def on_hub(model: str) -> str:
    """The Hugging Face model that it names, if any. Ollama itself reads owner/name:tag as one of its library's."""
    return "" if ":" in model and "://" not in model else sources.on_hub(model)


def source_of(model: str) -> str:
    """As the model store names it. Empty if Ollama cannot take it."""
    return sources.read(model) if model.startswith("/") else on_hub(model) or sources.in_library(model)


def _in_store(model: str, revision: str = "") -> Path | None:
    location = locations().get(sources.key_of(source_of(model), revision))
    return Path(location["folder"]) if location else None


def files_of(model: str, revision: str) -> Path | None:
    """Where it lies on this node: at its own path, or else in the model store. None if Ollama is to pull it."""
    if model.startswith("/"):
        return Path(model) if Path(model).exists() else _in_store(model) or Path(model)
    return _in_store(model, revision) if on_hub(model) else None


def _parts_of(path: Path) -> list[Path]:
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
        identity += repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in _parts_of(path)])
    elif path:
        # In the model store, a folder is named after its revision.
        identity += path.name
    return f"{name_prefix(source)}:{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:12]}"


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
    """Gives Ollama a verified file of the model store as a hard link. Returns its digest, or nothing if that fails."""
    if (digest := proofs.known(file)) and file.stat().st_mode & stat.S_IROTH:
        with suppress(OSError), proofs.kept(file):
            if not (blob := store / "blobs" / f"sha256-{digest}").exists():
                os.link(file.resolve(), blob)
            return f"sha256:{digest}"
    return ""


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
        for file in _parts_of(source):
            digests[file] = (_share(file, store) if share else "") or _upload(api, file)
        named = {str(file.relative_to(folder)): digest for file, digest in digests.items()}
        api.follow("/api/create", {"model": name, "files": named})
    finally:
        # Safetensors are converted, and the uploaded copy would stay in the store for ever.
        in_use = "".join(files.read_text(path) for path in (store / "manifests").rglob("*"))
        for file, digest in digests.items():
            if digest not in in_use:
                with proofs.kept(file):
                    (store / "blobs" / digest.replace(":", "-")).unlink(missing_ok=True)
