"""Where a model comes from, written one way: owner/name[:QUANT], /a/path, or registry/namespace/name:tag."""

import hashlib
import posixpath
import re
from typing import Literal

LIBRARY = "registry.ollama.ai"
Kind = Literal["hub", "path", "library"]
_PART = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,95}"
_HUB = re.compile(rf"(?:hf://|https://(?:huggingface|hf)\.co/)?({_PART}/{_PART}(?::{_PART})?)(?:/tree/main)?/?")
_HUB_FILE = re.compile(rf"(https://\S+)/(?:blob|resolve)/main/(?:{_PART}/)*({_PART}\.gguf)(?:\?download=true)?")
_OLLAMA = re.compile(rf"(?:(?:({_PART}(?::\d+)?)/)?({_PART})/)?({_PART})(?::({_PART}))?")
COMMIT = re.compile(r"[0-9a-f]{40}")


def on_hub(text: str) -> str:
    """Empty if it cannot be a Hugging Face id."""
    file = _HUB_FILE.fullmatch(text)
    match = _HUB.fullmatch(f"{file[1]}:{file[2]}" if file else text)
    if not match or ".." in text or "--" in match[1]:
        return ""
    repository, colon, part = match[1].partition(":")
    return repository + colon + (part if part.endswith(".gguf") else part.upper())


def in_library(text: str) -> str:
    """Empty if it cannot be a name that Ollama pulls."""
    match = _OLLAMA.fullmatch(text)
    return f"{match[1] or LIBRARY}/{match[2] or 'library'}/{match[3]}:{match[4] or 'latest'}" if match else ""


def read(text: str) -> str:
    """Empty if it names no model. With one slash it is a Hugging Face id."""
    if text.startswith("/"):
        return "/" + posixpath.normpath(text).lstrip("/")
    return on_hub(text) or ("" if text.count("/") == 1 else in_library(text))


def split_revision(text: str) -> tuple[str, str]:
    """NAME@REVISION. In a path, an @ is only a letter."""
    name, _, revision = (text, "", "") if text.startswith("/") else text.partition("@")
    return name, revision


def kind_of(source: str) -> Kind:
    return "path" if source.startswith("/") else "hub" if source.count("/") == 1 else "library"


def key_of(source: str, revision: str | None) -> str:
    """What a pin is kept under. A branch or tag that the user names has a pin of its own."""
    return f"{source}@{revision}" if revision and revision != "main" else source


def cache_name(source: str) -> str:
    return "models--" + source.partition(":")[0].replace("/", "--")


def folder_of(source: str, revision: str) -> str:
    """Its place in the store. hub/ is laid out as a Hugging Face cache."""
    if kind_of(source) == "hub" and ":" not in source:
        return f"hub/{cache_name(source)}/snapshots/{revision}"
    readable = re.sub(r"[^A-Za-z0-9_.-]+", "-", source.rpartition("/")[2]).lstrip(".")[:80]
    return f"other/{readable}-{hashlib.sha256(source.encode(errors='replace')).hexdigest()[:8]}/{revision}"
