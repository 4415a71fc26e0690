"""What the controller must know of a node's Ollama deployments before it can write their specs."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from ..findings import Finding, FindingError
from . import engine_unit, holdings, last_good, ollama_sources, status
from .api import Api, ApiError
from .ollama import Model
from .spec import Spec

# One that hangs is its supervisor's concern, and must not hold up the run.
REPLY_SECONDS = 10


class Held(TypedDict):
    # Its model's name in Ollama's store. Empty while a dry run has only foretold the download.
    stored: str
    # It runs, and does not offer the model that it should.
    is_lost: bool
    # Of the model that it has loaded.
    findings: list[Finding]


class Survey(TypedDict):
    changed: bool
    held: dict[str, Held]
    # A survey that may only read has left something to do, or has not found a model.
    has_work: bool
    # The node's time, and the model store's revisions by key. They show whether the survey still holds.
    taken_at: float
    revisions: dict[str, str]
    findings: list[Finding]


def _serving_spec(name: str) -> Spec | None:
    state, has_ended = status.current(name)
    spec = last_good.read(name) if state.get("state") == "ready" and not has_ended else None
    return spec if spec and "ollama" in spec else None


def last_good_model(name: str) -> str:
    spec = last_good.read(name)
    return spec["ollama"]["stored"] if spec and "ollama" in spec else ""


def _runs_bare(name: str, port: int) -> bool:
    return holdings.is_bare_ollama(name) and engine_unit.is_listening(name, port)


def _look(model: Model, stored: str, held: Held, *, gpu: bool, check: bool) -> bool:
    """Fill in `held`, and return whether names of removed deployments are left."""
    with suppress(ApiError):
        held["is_lost"] = not model.is_offered(stored)
        held["findings"] = model.off_the_gpu() if gpu else []
        if check:
            return bool(model.removed_names())
        model.forget_removed_names()
    return False


def _fetch_ahead(model: Model, stored: str) -> bool:
    """So that the old model serves meanwhile. If this server cannot, the new one tries, and its start says why not."""
    try:
        return model.fetch(stored)
    except FindingError:
        return False


def take(
    node: str, deployments: Sequence[Mapping[str, Any]], store: Path, timeout: float, *, gpu: bool, check: bool
) -> Survey:
    survey = Survey(changed=False, held={}, has_work=False, taken_at=time.time(), revisions={}, findings=[])
    for one in deployments:
        name, source, revision = one["name"], one["model"], one["revision"]
        held = survey["held"][name] = Held(stored="", is_lost=False, findings=[])
        survey["revisions"] |= ollama_sources.revision_in_store(source, revision)
        try:
            held["stored"] = stored = ollama_sources.current_name(source, revision, store, last_good_model(name))
        except (ollama_sources.SourceError, OSError) as error:
            survey["findings"] += [] if check else [ollama_sources.unavailable(node, name, source, error)]
            survey["has_work"] = True
            continue
        running = _serving_spec(name)
        api = Api(running["port"] if running else one["port"], REPLY_SECONDS)
        model = Model(node=node, name=name, api=api, source=source, revision=revision, store=store)
        if running:
            survey["has_work"] |= _look(model, running["ollama"]["stored"], held, gpu=gpu, check=check)
            survey["has_work"] |= running["ollama"]["stored"] != stored
            if not check and running["ollama"]["stored"] != stored and running["ollama"]["store"] == str(store):
                survey["changed"] |= _fetch_ahead(replace(model, api=replace(api, timeout=timeout)), stored)
        elif _runs_bare(name, one["port"]):
            survey["has_work"] |= _look(model, stored, held, gpu=gpu, check=check)
    return survey
