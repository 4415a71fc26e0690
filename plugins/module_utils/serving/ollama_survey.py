"""What the controller must know of a node's Ollama deployments before it can write their specs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

from ..findings import Finding, FindingError
from . import last_good, ollama_sources, status
from .api import Api, ApiError
from .ollama import Model
from .spec import Spec

# One that hangs is its supervisor's concern, and must not hold up the run.
REPLY_SECONDS = 10


class Held(TypedDict):
    # Its model's name in Ollama's store. Empty while a dry run has only foretold the download.
    stored: str
    # It runs, and someone has removed or replaced its model.
    is_lost: bool
    # Of the model that it has loaded.
    findings: list[Finding]


class Survey(TypedDict):
    changed: bool
    held: dict[str, Held]
    findings: list[Finding]


def _serving_spec(name: str) -> Spec | None:
    state, has_ended = status.current(name)
    spec = last_good.read(name) if state.get("state") == "ready" and not has_ended else None
    return spec if spec and "ollama" in spec else None


def _look(running: Spec, held: Held, *, check: bool) -> None:
    model = Model.of(running, REPLY_SECONDS)
    with suppress(ApiError):
        held["is_lost"] = not model.is_offered(running["ollama"]["stored"])
        held["findings"] = model.off_the_gpu() if running["gpu"] else []
        if not check:
            model.forget_removed_names()


def _fetch_ahead(model: Model, stored: str) -> bool:
    """So that the old model serves meanwhile. If this server cannot, the new one tries, and its start says why not."""
    try:
        return model.fetch(stored)
    except FindingError:
        return False


def take(node: str, deployments: Sequence[Mapping[str, Any]], store: Path, timeout: float, *, check: bool) -> Survey:
    survey = Survey(changed=False, held={}, findings=[])
    for one in deployments:
        name, source, revision = one["name"], one["model"], one["revision"]
        held = survey["held"][name] = Held(stored="", is_lost=False, findings=[])
        try:
            held["stored"] = stored = ollama_sources.current_name(source, revision, store)
        except (ollama_sources.SourceError, OSError) as error:
            survey["findings"] += [] if check else [ollama_sources.unavailable(node, name, source, error)]
            continue
        if running := _serving_spec(name):
            _look(running, held, check=check)
            if not check and running["ollama"]["stored"] != stored and running["ollama"]["store"] == str(store):
                api = Api(running["port"], timeout)
                model = Model(node=node, name=name, api=api, source=source, revision=revision, store=store)
                survey["changed"] |= _fetch_ahead(model, stored)
    return survey
