"""Gets weights into Ollama's store, by a pull or from files on the node.

Each source is kept under a name of its own, so that renaming or changing a deployment never fetches it again.
"""

import hashlib
import re
from pathlib import Path

from .. import files
from .api import Api, ApiError

NAMESPACE = "source/"


class SourceError(Exception):
    pass


def _files_of(path: Path) -> list[Path]:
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


def stored_name(source: str) -> str:
    """Local files count as a new source when they change."""
    identity = source
    if source.startswith("/"):
        identity += repr(
            [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in _files_of(Path(source))]
        )
    return f"{name_prefix(source)}:{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:12]}"


def name_prefix(source: str) -> str:
    readable = re.sub(r"[^a-z0-9]+", "-", source.rstrip("/").rpartition("/")[2].lower()).strip("-")[:50] or "model"
    return f"{NAMESPACE}{readable}-{hashlib.sha256(source.encode(errors='replace')).hexdigest()[:6]}"


def pull(api: Api, source: str, name: str) -> None:
    api.follow("/api/pull", {"model": source})
    api.call("POST", "/api/copy", {"source": source, "destination": name})
    api.call("DELETE", "/api/delete", {"model": source})


def _upload(api: Api, file: Path) -> str:
    with file.open("rb") as stream:
        digest = f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"
        try:
            api.call("HEAD", f"/api/blobs/{digest}")
        except ApiError:
            stream.seek(0)
            api.call("POST", f"/api/blobs/{digest}", stream)
    return digest


def import_files(api: Api, source: Path, name: str, store: Path) -> None:
    """Files go through the API, so the service account needs no access to the owner's folders."""
    folder = source if source.is_dir() else source.parent
    digests: dict[str, str] = {}
    try:
        for file in _files_of(source):
            digests[str(file.relative_to(folder))] = _upload(api, file)
        api.follow("/api/create", {"model": name, "files": digests})
    finally:
        # Safetensors are converted, and the uploaded copy would stay in the store for ever.
        in_use = "".join(files.read_text(path) for path in (store / "manifests").rglob("*"))
        for digest in digests.values():
            if digest not in in_use:
                (store / "blobs" / digest.replace(":", "-")).unlink(missing_ok=True)
