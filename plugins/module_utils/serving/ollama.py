"""Makes a running Ollama serve one model under its deployment's name, with a bounded context."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from ..findings import Finding, FindingError, finding
from ..host import system
from ..host.system import GIB
from . import engine_unit, local_models, ollama_sources
from .api import Api, ApiError

DEFAULT_CONTEXT = 32768
CAPABILITY_BY_TASK = {"chat": "completion", "embedding": "embedding"}


class Served(TypedDict, total=False):
    changed: bool
    task: str
    context: int
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class Model:
    node: str
    port: int
    timeout: float
    name: str
    source: str
    revision: str
    store: Path
    context: int | None
    task: str | None
    gpu: bool
    reserve_gib: float

    @property
    def api(self) -> Api:
        return Api(self.port, self.timeout)

    @property
    def files(self) -> Path | None:
        return ollama_sources.files_of(self.source, self.revision)

    def ensure(self, check: bool) -> Served:
        try:
            with ollama_sources.keeping_proofs(self.source, self.revision, self.store):
                return self._ensure(check)
        except (ApiError, ollama_sources.SourceError, OSError) as error:
            expected = f"{self.source} is available to Ollama"
            raise FindingError(finding("model_unavailable", self.node, f"{self.name}: {error}", expected)) from error

    def _ensure(self, check: bool) -> Served:
        is_to_come = self.files is None and ollama_sources.on_hub(self.source)
        if check and (is_to_come or not engine_unit.is_listening(self.name, self.port)):
            return Served(changed=True)
        engine_unit.wait_for_port(self.node, self.name, self.port)
        stored = self._stored_name()
        details = self._show(stored)
        fetched = details is None
        if details is None:
            if check:
                return Served(changed=True)
            self._fetch(stored)
            details = self.api.call("POST", "/api/show", {"model": stored})
        task, context = self._task(details), self._context(details)
        renamed = not self._serves(stored, context)
        served = Served(changed=fetched or renamed, task=task, context=context)
        if not check:
            self._require_memory(stored, replacing=renamed)
            if renamed:
                # A model's own num_ctx would outrank OLLAMA_CONTEXT_LENGTH.
                self.api.follow("/api/create", {"model": self.name, "from": stored, "parameters": {"num_ctx": context}})
            self._forget_removed_names()
            served["findings"] = self._load(task)
        return served

    def _stored_name(self) -> str:
        if self.files and not self.files.exists():
            # The owner may delete the files once they are imported.
            prefix = ollama_sources.name_prefix(self.source) + ":"
            for model in self.api.call("GET", "/api/tags").get("models") or []:
                if model["name"].startswith(prefix):
                    return str(model["name"])
        if self.files is None and ollama_sources.on_hub(self.source):
            raise ollama_sources.SourceError(f"{self.source} is not on this node yet; the role `models` brings it")
        return ollama_sources.stored_name(self.source, self.files)

    def _show(self, name: str) -> dict[str, Any] | None:
        try:
            return self.api.call("POST", "/api/show", {"model": name})
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _fetch(self, stored: str) -> None:
        if not self.files:
            ollama_sources.pull(self.api, self.source, stored, self.store)
            return
        is_owners = self.files == Path(self.source)
        ollama_sources.import_files(self.api, self.files, stored, self.store, share=not is_owners)
        if is_owners:
            local_models.note_import(self.source)

    def _unsuitable(self, measured: str, expected: str, cure: str = "") -> FindingError:
        return FindingError(finding("model_unsuitable", self.node, f"{self.name}: {measured}", expected, cure=cure))

    def _task(self, details: dict[str, Any]) -> str:
        able = [task for task, needs in CAPABILITY_BY_TASK.items() if needs in details.get("capabilities", [])]
        if not able or (self.task and self.task not in able):
            raise self._unsuitable(
                f"the model does {' and '.join(able) or 'neither task'}", self.task or "chat or embedding"
            )
        return self.task or able[0]

    def _context(self, details: dict[str, Any]) -> int:
        info = details.get("model_info") or {}
        longest = int(info.get(f"{info.get('general.architecture')}.context_length") or 0)
        if self.context and longest and self.context > longest:
            cure = f"Set context to {longest} or less, or leave it out."
            raise self._unsuitable(f"context {self.context}", f"at most the model's {longest}", cure)
        return self.context or min(DEFAULT_CONTEXT, longest or DEFAULT_CONTEXT)

    def _serves(self, stored: str, context: int) -> bool:
        current = self._show(self.name) or {}
        bounded = re.search(rf"^num_ctx\s+{context}$", current.get("parameters", ""), re.MULTILINE)
        return current.get("details", {}).get("parent_model") == stored and bool(bounded)

    def _forget_removed_names(self) -> None:
        """A removed deployment's name would still be offered, and would pin its weights in the store."""
        installed = {f"{name.lower()}:latest" for name in engine_unit.installed_deployments()}
        for name in (model["name"] for model in self.api.call("GET", "/api/tags")["models"]):
            if "/" not in name and name.lower() not in installed:
                parent = (self._show(name) or {}).get("details", {}).get("parent_model", "")
                if parent.startswith(ollama_sources.NAMESPACE):
                    self.api.call("DELETE", "/api/delete", {"model": name})

    def _require_memory(self, stored: str, replacing: bool) -> None:
        """Ollama's own guard counts swap as room, and the GPU cannot use that."""
        loaded = sum(model["size"] for model in self.api.call("GET", "/api/ps").get("models") or [])
        if loaded and not replacing:
            return
        weights = sum(model["size"] for model in self.api.call("GET", "/api/tags")["models"] if model["name"] == stored)
        room = system.read_memory()["MemAvailable"] * 1024 + loaded
        if weights + self.reserve_gib * GIB > room:
            expected = f"{weights / GIB:.1f} GiB for the weights of {self.name} and {self.reserve_gib:g} GiB to spare"
            raise FindingError(finding("memory_short", self.node, f"{room / GIB:.1f} GiB available", expected))

    def _load(self, task: str) -> list[Finding]:
        """An empty request loads the model, and only a loaded model shows where it landed."""
        try:
            self.api.call(
                "POST", "/api/embed" if task == "embedding" else "/api/generate", {"model": self.name, "stream": False}
            )
            loaded = self.api.call("GET", "/api/ps").get("models") or []
        except ApiError as error:
            cure = engine_unit.log_hint(self.name)
            return [finding("no_answer", self.node, f"{self.name}: {error}", "the model loads", cure=cure)]
        return [
            finding(
                "model_on_cpu",
                self.node,
                f"{self.name}: {100 * model['size_vram'] // model['size']}% on the GPU",
                "100%",
            )
            for model in loaded
            if self.gpu and model["size_vram"] < model["size"]
        ]
