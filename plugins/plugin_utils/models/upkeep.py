"""Listing, verifying and removing the models that are stored."""

from collections.abc import Iterable, Mapping, Sequence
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


def listed(plan: Plan, models: Sequence[catalogue.Model], only: Sequence[str] | None = None) -> list[Listed]:
    """With `only`, just these sources in the store."""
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

    shown = (m for m in models if only is None or (m["place"] == catalogue.STORE and m["name"] in only))
    return sorted(map(entry, shown), key=lambda m: (m["node"], m["place"] != catalogue.STORE, m["place"], m["name"]))


def describe(models: Sequence[Listed]) -> str:
    lines = (
        f"{m['node']}, {m['place']}: {m['name']} {m['revision'][:12]} ({size_text(m['size_bytes'])}"
        f"{'' if m['whole'] else ', not whole'}) {m['path']}"
        for m in models
    )
    return "\n".join(lines) or "No node has a model."


def _named(text: str) -> Removal:
    name, commit = sources.split_revision(text)
    meanings = sorted({sources.read(name), ollama_sources.source_of(name)} - {""})
    return Removal(name=name, sources=meanings, revision=commit)


def _not_stored(one: Removal, stored: Iterable[str]) -> Finding:
    repository = (sources.on_hub(one["name"]) or one["name"]).lower().partition(":")[0]
    alike = sorted({name for name in stored if name.lower().partition(":")[0] == repository} - set(one["sources"]))
    measured = "@".join(filter(None, (one["name"], one["revision"])))
    cure = f"Did you mean {' or '.join(alike)}?" if alike else ""
    return finding("model_not_stored", "", measured, "a model that sparkrig keeps", cure=cure)


def verification(empty: request.Request, models: Sequence[catalogue.Model], named: Any) -> request.Request:
    """Each stored revision of those named, or of all, on the nodes that have it."""
    stored = [model for model in models if model["place"] == catalogue.STORE]
    chosen, found = [] if named else stored, []
    for one in map(_named, values.words(named)):
        matching = [m for m in stored if m["name"] in one["sources"] and m["revision"].startswith(one["revision"])]
        found += [] if matching else [_not_stored(one, (model["name"] for model in stored))]
        chosen += matching
    wants = [
        request.Want(
            key=sources.key_of(source, revision),
            source=source,
            revision=revision,
            nodes=sorted({m["node"] for m in chosen if (m["name"], m["revision"]) == (source, revision)}),
            ollama_names=[],
            deployments=[],
            update=False,
            as_stored=True,
        )
        for source, revision in sorted({(model["name"], model["revision"]) for model in chosen})
    ]
    return {**empty, "models": wants, "verify": True, "findings": found}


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
    for removal in map(_named, names):
        name, meanings, commit = removal["name"], removal["sources"], removal["revision"]
        result["removals"].append(removal)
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
    stored = [name for rehearsal in rehearsals for name in rehearsal["stored"]]
    found = [_not_stored(one, stored) for one in asked["removals"] if one["name"] not in matched]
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
