"""Packs the secrets that a node needs into one text. No message quotes them."""

import json
from typing import Any

from ...module_utils.findings import Finding
from .. import values
from ..settings import bad_setting
from ..values import BadValueError


def _logins(value: Any) -> dict[str, dict[str, str]]:
    if not isinstance(value, dict) or any(
        not isinstance(v, dict) or set(v) != {"username", "password"} for v in value.values()
    ):
        raise BadValueError("another form", "for each registry, a username and a password")
    return {
        str(host).split("://")[-1].strip("/"): {key: str(text).strip() for key, text in login.items()}
        for host, login in value.items()
    }


def problems(logins: Any, environment: Any) -> list[Finding]:
    found = []
    for name, read, value in (("registry_logins", _logins, logins), ("environment", values.environment, environment)):
        try:
            read(value)
        except BadValueError as error:
            found.append(bad_setting(f"models_{name}", error))
    return found


def pack(token: Any, logins: Any, environment: Any) -> str:
    return json.dumps(
        {"token": str(token or "").strip(), "logins": _logins(logins), "environment": values.environment(environment)}
    )
