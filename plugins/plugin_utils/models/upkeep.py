"""Listing and removing models."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ...module_utils.findings import Finding, finding
from ...module_utils.job_progress import size_text
from ...module_utils.models import catalogue, sources
from ...module_utils.models.removal import Removal, Removed
from ...module_utils.serving import ollama_sources
from .. import lock_file, values
from ..engines import ENGINES
from ..plan import Plan
from ..settings import bad_setting
from ..values import BadValueError
from . import request


class Listed(catalogue.Model):
    # The deployments that are declared with it.
    used_by: list[str]


class Removals(TypedDict):
    removals: list[Removal]
    findings: list[Finding]


def _deployments_of(plan: Plan, source: str, node: str, commit: str = "") -> list[str]:
    """With `commit`, the start of one, only those that are or may be on that revision."""
    pins = plan["lock_file"]["pins"]["models"]
    return [
        one["name"]
        for one in plan["deployments"]
        if one["state"] != "absent" and ENGINES[one["engine"]].source(one) == source and node in ("", *one["nodes"])
        if pins.get(sources.key_of(source, one["revision"]), commit).startswith(commit)
    ]


def listed(plan: Plan, models: Sequence[catalogue.Model]) -> list[Listed]:
    names = {ollama_sources.name_prefix(one["model"]): one for one in plan["deployments"] if one["state"] != "absent"}

    def entry(model: catalogue.Model) -> Listed:
        if model["place"] == catalogue.OLLAMA_STORE and (one := names.get(model["name"].partition(":")[0])):
            users = _deployments_of(plan, ENGINES[one["engine"]].source(one), model["node"])
            return {**model, "name": one["model"], "used_by": users}
        is_ours = model["place"] == catalogue.STORE
        return {
            **model,
            "used_by": _deployments_of(plan, model["name"], model["node"], model["revision"]) if is_ours else [],
        }

    return [entry(model) for model in models]


def describe(models: Sequence[Listed]) -> str:
    lines = (
        f"{m['node']}, {m['place']}: {m['name']} {m['revision'][:12]} ({size_text(m['size_bytes'])}"
        f"{'' if m['whole'] else ', not whole'}) {m['path']}"
        for m in models
    )
    return "\n".join(lines) or "No node has a model."


def removals(plan: Plan, named: Any, extra: Any) -> Removals:
    """Each name may end in @COMMIT, or the start of one."""
    result = Removals(removals=[], findings=[])
    variable = "models_extra"
    try:
        kept = request.extras(extra, list(plan["nodes"]))
        variable = "models_remove"
        if not (names := values.words(named)):
            raise BadValueError("no model", "at least one")
    except BadValueError as error:
        return Removals(removals=[], findings=[bad_setting(variable, error)])
    pins = plan["lock_file"]["pins"]["models"]
    for name in names:
        name, _, commit = (name, "", "") if name.startswith("/") else name.partition("@")
        meanings = sorted({sources.read(name), ollama_sources.source_of(name)} - {""})
        result["removals"].append(Removal(name=name, sources=meanings, revision=commit))
        users = {f"deployment {one}" for known in meanings for one in _deployments_of(plan, known, "", commit)}
        if any(
            one in meanings and pins.get(sources.key_of(one, asked), commit).startswith(commit)
            for one, asked, _ in kept
        ):
            users.add("models_extra")
        if users:
            result["findings"].append(
                finding("model_in_use", "", f"{name}: {', '.join(sorted(users))}", "nothing uses it")
            )
    return result


def objections(asked: Removals, rehearsals: Sequence[Removed]) -> list[Finding]:
    """Nothing is removed anywhere unless all can be."""
    matched = {name for rehearsal in rehearsals for name in rehearsal["matched"]}
    absent = [one for one in asked["removals"] if one["name"] not in matched]
    found = [
        finding(
            "model_not_stored",
            "",
            "@".join(filter(None, (one["name"], one["revision"]))),
            "a model that sparkrig keeps",
        )
        for one in absent
    ]
    return found + [found for rehearsal in rehearsals for found in rehearsal["findings"]]


def lock_text(asked: Removals, plan: Plan, in_play: Sequence[str]) -> str:
    """A model that is gone from every node is resolved anew when it is next wanted."""
    lock = lock_file.read(plan["lock_file"]["path"])

    def is_gone(key: str, commit: str) -> bool:
        return any(
            key.partition("@")[0] in one["sources"] and commit.startswith(one["revision"]) for one in asked["removals"]
        )

    models: Mapping[str, str] = lock.pins["models"]
    staying = {
        key: commit for key, commit in models.items() if set(in_play) != set(plan["nodes"]) or not is_gone(key, commit)
    }
    return lock.text_pinning(lock_file.Pins(models=staying, images=lock.pins["images"]))
