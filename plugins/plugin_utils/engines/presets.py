"""Reads presets.yml, and finds the preset of a declaration."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import yaml

from ...module_utils.models import sources
from .. import values
from ..values import BadValueError

NONE = "none"


class Preset(TypedDict):
    engine: str
    model: str
    # For the manual.
    good_for: str
    sparks: int
    source: str
    # Keys of a deployment.
    keys: NotRequired[dict[str, Any]]
    # By flag; true for one that takes no value.
    args: NotRequired[dict[str, Any]]
    env: NotRequired[dict[str, str]]


@cache
def read_all() -> dict[str, Preset]:
    return dict(yaml.safe_load(Path(__file__).with_suffix(".yml").read_text()))


def read_name(value: Any) -> str:
    name = NONE if value is False else str(value).strip().lower()
    if name not in (*read_all(), NONE):
        cure = values.suggestion(name, read_all())
        raise BadValueError(repr(value), f"none, or one of {', '.join(read_all())}", cure)
    return name


def name_for(given: Mapping[str, Any]) -> str:
    """The one that is named, or else the one for this engine and model. Empty if there is none."""
    if "preset" in given:
        return "" if given["preset"] == NONE else str(given["preset"])
    if given.get("build"):
        # The presets are for checkpoints that are loaded as they are.
        return ""
    wanted = (given.get("engine"), sources.on_hub(given.get("model", "")).lower())
    return next((name for name, one in read_all().items() if (one["engine"], one["model"].lower()) == wanted), "")
