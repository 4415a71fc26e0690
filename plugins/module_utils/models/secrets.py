"""Secrets reach a node as one JSON text.

Ansible blanks out each secret value wherever it occurs in a result, which for a value such as 1 would ruin it.
"""

import json
import os
from dataclasses import dataclass, field

from .images import Logins


@dataclass(frozen=True, repr=False)
class Secrets:
    token: str = ""
    logins: Logins = field(default_factory=dict)
    # Proxies and package indexes may have passwords in their addresses.
    environment: dict[str, str] = field(default_factory=dict)
    # What a peer's offer asks for.
    copy: str = ""


def apply(text: str) -> Secrets:
    """Reads them, and puts their environment in force."""
    secrets = Secrets(**json.loads(text))
    os.environ.update(secrets.environment)
    return secrets
