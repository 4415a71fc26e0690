"""The versions, models and settings in the doctor's report.

A value is shown only if its kind cannot be a secret. Of free text, such as a flag's value, only the name is.
"""

import json
import platform
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml
from ansible.errors import AnsibleError
from ansible.release import __version__ as ansible_version

from ...module_utils.models import store
from .. import deployments, role_options
from ..engines.base import Deployment
from ..plain import plain
from .patients import Case

COLLECTION = Path(__file__).parents[3]
_SHOWN_KEYS = (
    "engine",
    "model",
    "revision",
    "preset",
    "image",
    "nodes",
    "layout",
    "state",
    "task",
    "context",
    "concurrency",
    "backend",
    "tensor_parallel",
    "pipeline_parallel",
    "kv_dtype",
    "memory_gib",
    "expose",
    "build",
)
_SHOWN_VARIABLES = re.compile(r"\w+_(?:image|version)|sparkrig_(?:transport|rail_\w+|waived_findings)")
_FLAG = re.compile(r"--[a-z][\w.-]*(?==|$)")


def _sparkrig_version() -> str:
    """ansible-galaxy replaces galaxy.yml with MANIFEST.json."""
    manifest = COLLECTION / "MANIFEST.json"
    if manifest.exists():
        return str(json.loads(manifest.read_text())["collection_info"]["version"])
    return str(yaml.safe_load((COLLECTION / "galaxy.yml").read_text())["version"])


def versions(case: Case) -> Iterator[str]:
    yield (
        f"controller: sparkrig {_sparkrig_version()}, ansible-core {ansible_version}, "
        f"Python {platform.python_version()}, {platform.system()} on {platform.machine()}"
    )
    for node in case.nodes:
        yield f"{node.name}:"
        yield from (f"  {name} {version}" for name, version in node.seen["versions"].items())
        yield from (f"  {release.replace('/', ' ')}" for release in node.facts["system"]["releases"])


def _deployment(deployment: Deployment) -> Iterator[str]:
    values: Mapping[str, Any] = deployment
    shown = {key: values[key] for key in _SHOWN_KEYS}
    shown["names in args"] = [flag[0] for word in deployment["args"] if (flag := _FLAG.match(word))]
    shown["names in options"] = sorted(deployment["options"])
    yield f"{deployment['name']}:"
    for key, value in shown.items():
        if value:
            yield f"  {key}: {', '.join(value) if isinstance(value, list) else value}"


def models(case: Case) -> Iterator[str]:
    """Describe each valid deployment, and the revisions that the nodes hold. The findings name the others."""
    for deployment in deployments.parse(case.declared, [*case.facts, *case.absent])[0]:
        yield from _deployment(deployment)
        if names := sorted(deployments.own_environment(case.declared, deployment["name"])):
            yield f"  names in env: {', '.join(names)}"
    for node in case.nodes:
        for key, location in sorted(node.facts["records"].get(store.RECORD, {}).get("locations", {}).items()):
            yield f"stored on {node.name}: {key}, revision {location['revision'][:12]}"


def settings(task_vars: Mapping[str, Any], template: Callable[[Any], Any]) -> Iterator[str]:
    """Describe the roles' variables that differ from their defaults."""
    for name, option in sorted(role_options.read().items()):
        if name not in task_vars or name == "sparkrig_deployments" or option.get("no_log"):
            continue
        try:
            value = plain(template(task_vars[name]))
        except AnsibleError:
            yield f"{name}: cannot be read"
            continue
        if value == option.get("default"):
            continue
        is_plain = option.get("type") in ("bool", "int", "float") or "choices" in option
        yield f"{name}: {value}" if is_plain or _SHOWN_VARIABLES.fullmatch(name) else f"{name}: set, and not shown"
