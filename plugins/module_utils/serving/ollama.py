"""One model in a running Ollama: in its store, and offered under its deployment's name with a bounded context."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..findings import Finding, FindingError, finding
from ..models import ollama_manifests
from . import engine_unit, local_models, ollama_sources
from .api import Api, ApiError
from .spec import Spec

DEFAULT_CONTEXT = 32768
CAPABILITY_BY_TASK = {"chat": "completion", "embedding": "embedding"}


def _tasks_of(details: dict[str, Any]) -> list[str]:
    return [task for task, needs in CAPABILITY_BY_TASK.items() if needs in details.get("capabilities", [])]


def task_of(api: Api, name: str) -> str:
    """For a deployment that declares none. If it cannot be read, the question that follows shows why."""
    try:
        return [*_tasks_of(api.call("POST", "/api/show", {"model": name})), "chat"][0]
    except ApiError:
        return "chat"


@dataclass(frozen=True, kw_only=True)
class Model:
    node: str
    name: str
    api: Api
    source: str
    revision: str
    store: Path

    @classmethod
    def of(cls, spec: Spec, timeout: float | None) -> "Model":
        own, api = spec["ollama"], Api(spec["port"], timeout)
        source, revision, store = own["source"], own["revision"], Path(own["store"])
        return cls(node=spec["node"], name=spec["name"], api=api, source=source, revision=revision, store=store)

    @contextmanager
    def _at_work(self) -> Iterator[None]:
        try:
            with ollama_sources.keeping_proofs(self.source, self.revision, self.store):
                yield
        except (ApiError, ollama_sources.SourceError, OSError) as error:
            raise FindingError(ollama_sources.unavailable(self.node, self.name, self.source, error)) from error

    def _show(self, name: str) -> dict[str, Any] | None:
        try:
            return self.api.call("POST", "/api/show", {"model": name})
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _parent_of(self, name: str) -> str:
        return str((self._show(name) or {}).get("details", {}).get("parent_model", ""))

    def _listed(self, route: str) -> list[dict[str, Any]]:
        return self.api.call("GET", route).get("models") or []

    def fetch(self, stored: str) -> bool:
        """Returns whether it had to."""
        with self._at_work():
            if self._show(stored) is not None:
                return False
            if ollama_sources.current_name(self.source, self.revision, self.store) != stored:
                raise ollama_sources.SourceError(f"{self.source} has changed since the last run of site.yml")
            if not (files := ollama_sources.files_of(self.source, self.revision)):
                ollama_sources.pull(self.api, self.source, stored, self.store)
                return True
            is_owners = files == Path(self.source)
            ollama_sources.import_files(self.api, files, stored, self.store, share=not is_owners)
            if is_owners:
                local_models.note_import(self.source)
            return True

    def _unsuitable(self, measured: str, expected: str, cure: str = "") -> FindingError:
        return FindingError(finding("model_unsuitable", self.node, f"{self.name}: {measured}", expected, cure=cure))

    def _task(self, details: dict[str, Any], declared: str) -> str:
        able = _tasks_of(details)
        if not able or (declared and declared not in able):
            measured = f"the model does {' and '.join(able) or 'neither task'}"
            raise self._unsuitable(measured, declared or "chat or embedding")
        return declared or able[0]

    def _context(self, details: dict[str, Any], declared: int) -> int:
        info = details.get("model_info") or {}
        longest = int(info.get(f"{info.get('general.architecture')}.context_length") or 0)
        if declared > longest > 0:
            cure = f"Set context to {longest} or less, or leave it out."
            raise self._unsuitable(f"context {declared}", f"at most the model's {longest}", cure)
        return declared or min(DEFAULT_CONTEXT, longest or DEFAULT_CONTEXT)

    def _serves(self, stored: str, context: int) -> bool:
        current = self._show(self.name) or {}
        bounded = re.search(rf"^num_ctx\s+{context}$", current.get("parameters", ""), re.MULTILINE)
        return current.get("details", {}).get("parent_model") == stored and bool(bounded)

    def offer(self, stored: str, task: str, context: int) -> tuple[str, int]:
        """Returns its task and the size of its weights. An empty task and a context of 0 are read from the model."""
        with self._at_work():
            details = self.api.call("POST", "/api/show", {"model": stored})
            task, context = self._task(details, task), self._context(details, context)
            if not self._serves(stored, context):
                # A model's own num_ctx would outrank OLLAMA_CONTEXT_LENGTH.
                self.api.follow("/api/create", {"model": self.name, "from": stored, "parameters": {"num_ctx": context}})
            self.forget_removed_names()
            return task, sum(model["size"] for model in self._listed("/api/tags") if model["name"] == stored)

    def is_offered(self, stored: str) -> bool:
        """A running Ollama goes on listing a model whose files have been deleted."""
        manifests = (one for one in ollama_manifests.read_all(self.store) if one.name == stored)
        is_whole = all(ollama_manifests.blob_path(self.store, blob).exists() for one in manifests for blob in one.blobs)
        return is_whole and self._parent_of(self.name) == stored

    def removed_names(self) -> list[str]:
        """Return the names that Ollama still offers for deployments that are gone."""
        installed = {f"{name.lower()}:latest" for name in engine_unit.installed_deployments()}
        names = (model["name"] for model in self._listed("/api/tags"))
        left_over = (name for name in names if "/" not in name and name.lower() not in installed)
        return [name for name in left_over if self._parent_of(name).startswith(ollama_sources.NAMESPACE)]

    def forget_removed_names(self) -> None:
        """A removed deployment's name would still be offered, and would pin its weights in the store."""
        for name in self.removed_names():
            self.api.call("DELETE", "/api/delete", {"model": name})

    def load(self, task: str) -> None:
        """An empty request does it."""
        route = "/api/embed" if task == "embedding" else "/api/generate"
        self.api.call("POST", route, {"model": self.name, "stream": False})

    def off_the_gpu(self) -> list[Finding]:
        """Only a loaded model shows where it landed."""
        loaded = (model for model in self._listed("/api/ps") if model["size_vram"] < model["size"])
        shares = (100 * model["size_vram"] // model["size"] for model in loaded)
        return [finding("model_on_cpu", self.node, f"{self.name}: {share}% on the GPU", "100%") for share in shares]
