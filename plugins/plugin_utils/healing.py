"""The variables by which supervisors notice a failure and recover from it."""

import math
from collections.abc import Mapping
from typing import Any, cast

from ..module_utils.findings import Finding
from ..module_utils.serving.spec import DEFAULT_HEALING, Healing
from .settings import bad_setting
from .values import BadValueError

# A shorter time would end healthy engines. The others may be 0.
LEAST = {"probe_interval": 1, "hang_timeout": 3, "busy_timeout": 3, "peer_timeout": 2}


def of(role_settings: Mapping[str, Any]) -> Healing:
    return cast(Healing, {key: role_settings[f"serving_{key}"] for key in DEFAULT_HEALING})


def objections(role_settings: Mapping[str, Any]) -> list[Finding]:
    given = ((key, role_settings[f"serving_{key}"], LEAST.get(key, 0)) for key in (*DEFAULT_HEALING, "drain_timeout"))
    return [
        bad_setting(f"serving_{key}", BadValueError(repr(value), f"a number, at least {least}"))
        for key, value, least in given
        if not least <= value < math.inf
    ]
