"""Reads sparkrig_deployments."""

import re
from collections.abc import Callable, Collection
from typing import Any

from ..module_utils.findings import Finding, finding
from ..module_utils.serving import probe
from . import values
from .engines import ENGINE_NAMES, ENGINES
from .engines.base import ENGINE_KEYS, Deployment
from .values import BadValueError

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")


def read_nodes(value: Any, known: Collection[str]) -> list[str]:
    names = values.words(value)
    for name in names:
        if name not in known:
            raise BadValueError(repr(name), f"among {', '.join(sorted(known))}", values.suggestion(name, known))
    if not names:
        raise BadValueError("no node", "at least one", "Leave the key out to use every node.")
    return sorted(names)


def read_revision(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"\w[\w./-]{0,199}", value.strip()) or ".." in value:
        raise BadValueError(repr(value), "a commit, branch or tag", "Quote one that looks like a number.")
    return value.strip()


def _probe(value: Any) -> dict[str, str]:
    if not isinstance(value, dict) or set(value) != {"prompt", "expect"}:
        raise BadValueError(repr(value), "a mapping with prompt and expect")
    return {"prompt": values.text(value["prompt"]), "expect": str(value["expect"] or "")}


def _readers(nodes: Collection[str]) -> dict[str, Callable[[Any], Any]]:
    return {
        "engine": lambda value: values.choice(value, ENGINE_NAMES),
        "model": values.text,
        "revision": read_revision,
        "nodes": lambda value: read_nodes(value, nodes),
        "layout": lambda value: values.choice(value, ("replicas", "split")),
        "state": lambda value: values.choice(value, ("started", "stopped", "absent")),
        "task": lambda value: values.choice(value, ("chat", "embedding")),
        "context": lambda value: values.whole_number(value, 16, 2**24),
        "concurrency": lambda value: values.whole_number(value, 1, 1024),
        "port": lambda value: values.whole_number(value, 1024, 65535),
        "expose": values.flag,
        "probe": _probe,
        # Only the names: the plan is shown in verbose logs, and the values may be secrets.
        "env": lambda value: sorted(values.environment(value)),
    }


def _read(name: str, raw: Any, nodes: Collection[str]) -> tuple[Deployment | None, dict[str, BadValueError]]:
    if not _NAME.fullmatch(name):
        return None, {"": BadValueError("a name that is not allowed", "up to 63 letters, digits, dots, dashes and _")}
    if not isinstance(raw, dict):
        return None, {"": BadValueError(f"a {type(raw).__name__}", "a mapping with engine and model")}
    readers, given, errors = _readers(nodes), {}, {}
    for key, value in raw.items():
        try:
            if key not in readers and key not in ENGINE_KEYS:
                raise BadValueError("unknown key", f"one of {', '.join(readers)}", values.suggestion(str(key), readers))
            if value is not None:
                given[key] = readers[key](value) if key in readers else value
        except BadValueError as error:
            errors[key] = error
    errors |= {key: BadValueError("missing", "a value") for key in ("engine", "model") if raw.get(key) is None}
    if "engine" in given and given["engine"] not in ENGINES:
        errors["engine"] = BadValueError(f"{given['engine']} is not in this release", f"one of {', '.join(ENGINES)}")
    elif "engine" in given:
        errors = ENGINES[given["engine"]].objections(given) | errors
    if errors:
        return None, errors
    return Deployment(
        name=name,
        engine=given["engine"],
        model=given["model"],
        revision=given.get("revision", ""),
        nodes=given.get("nodes", sorted(nodes)),
        layout=given.get("layout", "replicas"),
        state=given.get("state", "started"),
        task=given.get("task"),
        context=given.get("context"),
        concurrency=given.get("concurrency", 4),
        port=given.get("port", 0),
        expose=given.get("expose", False),
        probe=given.get("probe", {"prompt": probe.PROMPT, "expect": probe.EXPECT}),
    ), {}


def bad_deployment(name: str, key: str, error: BadValueError) -> Finding:
    place = ".".join(filter(None, ("sparkrig_deployments", name, str(key))))
    return finding("bad_deployment", "", f"{place}: {error.measured}", error.expected, cure=error.cure)


def parse(raw: Any, nodes: Collection[str]) -> tuple[list[Deployment], list[Finding]]:
    if not isinstance(raw, dict | None):
        return [], [bad_deployment("", "", BadValueError(f"a {type(raw).__name__}", "a mapping by deployment name"))]
    deployments: list[Deployment] = []
    found = []
    for name, declared in sorted((str(name), declared) for name, declared in (raw or {}).items()):
        deployment, errors = _read(name, declared, nodes)
        found += [bad_deployment(name, key, error) for key, error in errors.items()]
        deployments += [deployment] if deployment else []
    for engine_name, engine in ENGINES.items():
        own = [d for d in deployments if d["engine"] == engine_name and d["state"] != "absent"]
        found += [bad_deployment(name, "", error) for name, error in engine.clashes(own).items()]
    return deployments, found


def model_paths(raw: Any) -> list[str]:
    """The paths for nodes to look for. This comes before the plan, so `raw` may be anything."""
    declared = raw.values() if isinstance(raw, dict) else ()
    models = (str(entry.get("model")).strip() for entry in declared if isinstance(entry, dict))
    return sorted({model for model in models if model.startswith("/")})
