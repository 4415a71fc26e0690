"""Finds, without changing anything, what would keep a node's Ollama deployments from serving."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from ..findings import Finding, FindingError, finding
from ..models import gguf, library, ollama_manifests, sources
from ..models.listing import Description
from . import last_good, ollama_installation, ollama_limits, ollama_sources
from .ollama_installation import Installation
from .ollama_survey import last_good_model


class Verdict(TypedDict):
    findings: list[Finding]
    # These concern files that the role models supplies, and so count only once it has had its turn.
    provisional: list[Finding]


def _has_served(deployment: Mapping[str, Any], stored: str) -> bool:
    good = last_good.read(deployment["name"])
    if not good or "ollama" not in good:
        return False
    is_same_model = good["ollama"]["stored"] == stored
    is_same_context = good["ollama"]["context"] == (deployment["context"] or 0)
    return is_same_model and is_same_context and deployment["task"] in (None, "", good["task"])


def _describe_files(path: Path) -> Description:
    parts = ollama_sources.parts_of(path)
    if path.is_dir() and parts[0].suffix == ".safetensors":
        config = json.loads((path / "config.json").read_bytes())
        if not isinstance(config, dict):
            raise ValueError("its config.json holds no JSON object")
        return Description(weights_bytes=0, config=config, gguf={})
    weights = next((file for file in parts if "mmproj" not in file.name), path)
    with weights.open("rb") as stream:
        return Description(weights_bytes=0, config={}, gguf=gguf.read_settings(stream))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _judge_in_library(node: str, deployment: Mapping[str, Any], version: str) -> list[Finding]:
    source = ollama_sources.source_of(deployment["model"])
    try:
        description = library.listing(source)["description"]
    except FindingError as error:
        # Ollama may have a login or a proxy of its own. The library's own models are all public.
        is_typo = error.finding["name"] == "model_not_found" and source.startswith(f"{sources.LIBRARY}/library/")
        return [{**error.finding, "node": node}] if is_typo else []
    found = ollama_limits.objections(node, deployment, description, version)
    required = library.required_version(source)
    if _numbers(required) > _numbers(version):
        measured = f"{deployment['name']}: {deployment['model']} needs Ollama {required}"
        cure = f"Set ollama_version to {required} or later."
        found.append(finding("model_unsuitable", node, measured, f"a model that {version} runs", cure=cure))
    return found


def _judge_model(node: str, deployment: Mapping[str, Any], store: Path, version: str) -> list[Finding]:
    model, revision = deployment["model"], deployment["revision"]
    try:
        stored = ollama_sources.current_name(model, revision, store, last_good_model(deployment["name"]))
        if _has_served(deployment, stored):
            return []
        if imported := ollama_manifests.describe_stored(store, stored):
            return ollama_limits.objections(node, deployment, imported, version)
        if path := ollama_sources.files_of(model, revision):
            return ollama_limits.objections(node, deployment, _describe_files(path), version)
    except (ollama_sources.SourceError, OSError, ValueError) as error:
        return [ollama_sources.unavailable(node, deployment["name"], model, error)]
    return _judge_in_library(node, deployment, version)


def _comes_from_model_store(model: str) -> bool:
    if model.startswith("/"):
        return not Path(model).exists()
    return bool(ollama_sources.on_hub(model))


def judge(node: str, deployments: Sequence[Mapping[str, Any]], store: Path, installation: Installation) -> Verdict:
    """Return what rules out these deployments. One that has served as it is declared costs no request."""
    verdict = Verdict(findings=[], provisional=[])
    if not deployments:
        return verdict
    verdict["findings"] += ollama_installation.release_problems(node, installation)
    verdict["findings"] += ollama_installation.store_problems(node, store, installation["service_user"])
    for deployment in deployments:
        found = _judge_model(node, deployment, store, installation["version"])
        if _comes_from_model_store(deployment["model"]):
            verdict["provisional"] += found
        else:
            verdict["findings"] += found
    return verdict
