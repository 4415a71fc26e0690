"""The roles' variables, as their argument specs declare them."""

from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import yaml

FOLDER = Path(__file__).parents[2] / "roles"
# A deployment's settings come from these, and are the same whichever of them a play lists.
OF_THE_PLAN = ("fabric_gate", "serving", "vllm", "sglang", "tensorrt_llm", "lmstudio", "ollama", "gateway")


@cache
def _options_in(path: Path) -> dict[str, Any]:
    specs = yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    return dict(specs["argument_specs"]["main"]["options"])


def read(roles: Sequence[str] = ()) -> dict[str, Any]:
    """Of these roles, or of all."""
    specs = (path for path in sorted(FOLDER.glob("*/meta/argument_specs.yml")) if path.parts[-3] in roles or not roles)
    return {name: deepcopy(option) for path in specs for name, option in _options_in(path).items()}


@cache
def default_of(name: str) -> Any:
    """For a role that needs a variable of one that is not in the play."""
    return read()[name]["default"]


def defaults() -> dict[str, Any]:
    return {name: option["default"] for name, option in read(OF_THE_PLAN).items() if not option.get("no_log")}
