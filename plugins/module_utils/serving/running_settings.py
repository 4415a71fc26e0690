"""A spec as named settings, so that the controller can say why a rank restarts without learning its env."""

import hashlib
import shlex
from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

from . import last_good, states
from . import spec as specs
from .spec import Spec


class Settings(TypedDict):
    # The id of the spec. It also salts the digests.
    id: str
    shown: dict[str, str]
    # Digests of what may be secret or is too long to show.
    hidden: dict[str, str]


def _by_flag(label: str, words: Sequence[str]) -> dict[str, str]:
    """Group a command line by flag. What comes before the first flag is kept under the label."""
    groups: dict[str, list[str]] = {}
    flag = label
    for word in words:
        if word.startswith("--"):
            name, has_value, value = word.partition("=")
            flag = f"{label} {name}"
            groups.setdefault(flag, [])
            if has_value:
                groups[flag].append(value)
        else:
            groups.setdefault(flag, []).append(word)
    return {flag: shlex.join(values) or "on" for flag, values in groups.items()}


def of_spec(spec: Spec, salt: str) -> Settings:
    """Return the settings of a spec. Two are comparable if their salt is the same."""
    process = spec["process"]
    # A change to the checks or to a node's name restarts nothing.
    named = {key: value for key, value in spec.items() if key not in ("id", "checks", "node", "process", "ollama")}
    named["ranks"] = ", ".join(rank["address"] for rank in spec["ranks"])
    named |= {key: process.get(key) for key in ("image", "keeps_entrypoint", "share_of_free", "secret")}
    if "ollama" in spec:
        own = spec["ollama"]
        named |= {"model": own["source"], "revision": own["revision"], "weights": own["stored"]}
        named |= {"ollama_store": own["store"], "context": own["context"] or "the default"}
    shown = {key: str(value) for key, value in named.items() if value not in ("", None)}
    shown |= _by_flag("command", process["command"]) | _by_flag("docker", process["docker_options"])
    texts = {f"variable {name}": value for name, value in process["environment"].items()}
    texts |= {f"file {name}": text for name, text in process["files"].items()}
    texts["start script"] = process["prelude"]
    hidden = {key: hashlib.sha256(f"{salt}{text!r}".encode()).hexdigest()[:8] for key, text in texts.items()}
    return Settings(id=spec["id"], shown=shown, hidden=hidden)


def read_all() -> dict[str, Settings]:
    """Return the settings with which each deployment last ran here. One whose files are damaged is left out."""
    found = {}
    for name in sorted(path.stem for path in specs.FOLDER.glob("*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            spec = last_good.with_id(name, states.read(name).get("spec", ""))
            found[name] = of_spec(spec, spec["id"])
    return found
