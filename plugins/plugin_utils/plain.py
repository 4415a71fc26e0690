"""Turns Ansible's lazy, tagged values into ordinary Python ones."""

from collections.abc import Mapping, Sequence
from typing import Any


def plain(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        # A plain copy is untrusted, so Ansible never templates the user's text a second time.
        return "".join(iter(value))
    for number in (int, float):
        if isinstance(value, number):
            return number(value)
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    # Dates and vaulted text. An undefined variable raises Ansible's own error here.
    return plain(str(value))
