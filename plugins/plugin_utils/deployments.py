"""Reads sparkrig_deployments."""

import contextlib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from ..module_utils.findings import Finding, finding
from ..module_utils.models import sources
from ..module_utils.serving import ollama_sources, probe
from . import deployment_keys, inventory_limits, layouts, values
from .deployment_keys import Readers
from .engines import ENGINES, flags, presets
from .engines.base import Deployment
from .lock_file import Layout
from .values import BadValueError

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")
MOST_DEPLOYMENTS = 256
Errors = dict[str, BadValueError]


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(named := dict(pairs)) < len(pairs):
        raise ValueError("a key is there twice")
    return named


def entries_of(raw: Any) -> Any:
    """An INI inventory, and -e, give it as JSON text."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(raw, object_pairs_hook=_each_once) if isinstance(raw, str) and raw.strip() != "null" else raw
    return raw


def _read_keys(raw: Mapping[Any, Any], readers: Readers) -> tuple[dict[str, Any], Errors]:
    given, errors = {}, {}
    for key, value in raw.items():
        try:
            if key not in readers:
                hint = deployment_keys.hint_for(str(key), readers)
                raise BadValueError("unknown key", f"one of {', '.join(readers)}", hint)
            if value is not None:
                given[key] = readers[key](value)
        except BadValueError as error:
            errors[key] = error
    return given, errors


def _feed_from_args(given: dict[str, Any], readers: Readers) -> Errors:
    if "args" not in given:
        return {}
    try:
        given["args"], fed = flags.take_owned(given["args"], ENGINES[given["engine"]].owned_flags)
    except BadValueError as error:
        return {"args": error}
    read, unread = _read_keys(fed, readers)
    errors = {f"args, for {key}": error for key, error in unread.items()}
    for key, value in read.items():
        if given.setdefault(key, value) != value:
            errors[key] = BadValueError(f"{given[key]} here and {value} in args", "one value", "Remove either.")
    return errors


def _take_from_page(given: dict[str, Any]) -> Errors:
    """A form that the engine takes as it is stays so, since another would restart the deployment."""
    model = given.get("model", "")
    is_taken = ollama_sources.source_of(model) if given["engine"] == "ollama" else sources.on_hub(model)
    if is_taken or not (page := deployment_keys.from_page(model)):
        return {}
    given["model"], revision = page
    if revision and given.setdefault("revision", revision) != revision:
        measured = f"{given['revision']} here and {revision} in the model's address"
        return {"revision": BadValueError(measured, "one revision", "Remove either.")}
    return {}


def _with_preset(given: dict[str, Any]) -> tuple[dict[str, Any], Errors]:
    if not (name := presets.name_for(given)):
        return given | {"preset": ""}, {}
    preset = presets.read_all()[name]
    if preset["engine"] != given["engine"]:
        return given, {"preset": BadValueError(f"{name} is for {preset['engine']}", f"one for {given['engine']}")}
    keys = preset.get("keys", {})
    merged = {"preset": name, "args": flags.merge(preset.get("args", {}), given.get("args", []))}
    return keys | given | merged | {"options": keys.get("options", {}) | given.get("options", {})}, {}


def _settle(raw: Mapping[Any, Any], readers: Readers) -> tuple[dict[str, Any], Errors]:
    given, errors = _read_keys(raw, readers)
    if named := presets.read_all().get(given.get("preset", "")):
        given = {"engine": named["engine"], "model": named["model"]} | given
    lacking = (key for key in ("engine", "model") if key not in given and not errors.keys() & {key, "preset"})
    errors |= {key: BadValueError("missing", "a value") for key in lacking}
    if "engine" not in given:
        return given, errors
    errors = _take_from_page(given) | _feed_from_args(given, readers) | errors
    errors = ENGINES[given["engine"]].objections(given) | errors
    return (given, errors) if errors else _with_preset(given)


def _read(name: str, raw: Any, nodes: Collection[str], kept: Layout | None) -> tuple[Deployment | None, Errors]:
    if not _NAME.fullmatch(name):
        return None, {"": BadValueError("a name that is not allowed", "up to 63 letters, digits, dots, dashes and _")}
    if not isinstance(raw, dict):
        return None, {"": BadValueError(f"a {type(raw).__name__}", "a mapping with engine and model")}
    given, errors = _settle(raw, deployment_keys.readers(nodes))
    if errors:
        return None, errors
    try:
        placed = layouts.settle(given, nodes, kept)
    except BadValueError as error:
        return None, {"layout": error}
    return Deployment(
        name=name,
        engine=given["engine"],
        model=given["model"],
        revision=given.get("revision", ""),
        nodes=placed.nodes,
        machines={},
        layout=placed.layout,
        state=given.get("state", "started"),
        task=given.get("task"),
        context=given.get("context"),
        concurrency=given.get("concurrency", 4),
        port=given.get("port", 0),
        link_port=0,
        expose=given.get("expose", False),
        probe=given.get("probe", {"prompt": probe.PROMPT, "expect": probe.EXPECT}),
        preset=given["preset"],
        image=given.get("image", ""),
        backend=given.get("backend", "native"),
        tensor_parallel=placed.tensor_parallel,
        pipeline_parallel=placed.pipeline_parallel,
        kv_dtype=given.get("kv_dtype", "auto"),
        memory_gib=given.get("memory_gib", 0),
        args=given.get("args", []),
        mounts=given.get("mounts", []),
        options=given.get("options", {}),
        build=given.get("build", False),
    ), {}


def objections(name: str, declared: Any, nodes: Collection[str]) -> Errors:
    """By key."""
    return _read(name, declared, nodes, None)[1]


def bad_deployment(name: str, key: str, error: BadValueError) -> Finding:
    place = ".".join(filter(None, ("sparkrig_deployments", name, str(key))))
    return finding("bad_deployment", "", f"{place}: {error.measured}", error.expected, cure=error.cure)


def _misshapen(raw: Any) -> BadValueError | None:
    expected = "a mapping by deployment name"
    if isinstance(raw, str):
        # It may hold secrets.
        return BadValueError(
            "text that is not JSON, or has a key twice",
            expected,
            "In an INI file, write it as JSON on one line, with no comment after it.",
        )
    if not isinstance(raw, dict):
        cure = "Write each deployment's name as a key, with no dash before it." * isinstance(raw, list)
        return None if raw is None else BadValueError(f"a {type(raw).__name__}", expected, cure)
    if any(isinstance(raw.get(key), str) for key in ("engine", "model")):
        return BadValueError("a deployment with no name", expected, "Indent its keys under a name, such as `chat:`.")
    if len(raw) > MOST_DEPLOYMENTS:
        return BadValueError(f"{len(raw)} deployments", f"at most {MOST_DEPLOYMENTS}")
    if odd := [
        name for name in raw if isinstance(name, bool | None) or (not isinstance(name, str) and str(name) in raw)
    ]:
        return BadValueError(f"a name that YAML reads as {odd[0]}", "text", "Put it in quotes, and use it once.")
    return inventory_limits.excess(raw)


def parse(
    raw: Any, nodes: Collection[str], kept: Mapping[str, Layout] | None = None
) -> tuple[list[Deployment], list[Finding]]:
    """`kept` are the layouts that were chosen before."""
    if error := _misshapen(raw := entries_of(raw)):
        return [], [bad_deployment("", "", error)]
    deployments: list[Deployment] = []
    found = []
    for name, declared in sorted({str(name): declared for name, declared in (raw or {}).items()}.items()):
        deployment, errors = _read(name, declared, nodes, (kept or {}).get(name))
        found += [bad_deployment(name, key, error) for key, error in errors.items()]
        deployments += [deployment] if deployment else []
    for engine_name, engine in ENGINES.items():
        own = [d for d in deployments if d["engine"] == engine_name and d["state"] != "absent"]
        found += [bad_deployment(name, "", error) for name, error in engine.clashes(own).items()]
    return deployments, found


def own_environment(declared: Mapping[Any, Any], name: str) -> dict[str, str]:
    """It may hold secrets, so it is no part of the plan."""
    declaration = next(value for key, value in entries_of(declared).items() if str(key) == name)
    return values.environment(declaration.get("env") or {})


def model_paths(raw: Any) -> list[str]:
    """The paths for nodes to look for. This comes before the plan, so `raw` may be anything."""
    declared = entries.values() if isinstance(entries := entries_of(raw), dict) else ()
    models = (str(entry.get("model")).strip() for entry in declared if isinstance(entry, dict))
    return sorted({model for model in models if model.startswith("/") and model.isprintable()})
