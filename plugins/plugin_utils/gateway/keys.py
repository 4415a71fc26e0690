"""What a key and its name look like. Nodes get only digests."""

import hashlib
import re
import secrets
from typing import Any

from ...module_utils.key_book import NAME
from ..values import BadValueError

FIRST = "default"
OF_THE_PAGE = "open-webui"
SHORTEST = 16


def digest_of(key: str) -> str:
    return hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()


def new_key() -> str:
    return f"sk-{secrets.token_urlsafe(32)}"


def is_made(name: str, key: str) -> bool:
    """Say whether `new_key` can have made this key."""
    return bool(NAME.fullmatch(name) and re.fullmatch(r"sk-[\w-]{43}", key, re.ASCII))


def checked_name(name: Any) -> str:
    if not NAME.fullmatch(str(name)):
        raise BadValueError(f"the key's name {name!r}", "up to 63 letters, digits, dots, dashes and _", "Rename it.")
    return str(name)


def declared_digests(given: Any) -> dict[str, str]:
    """Check gateway_keys, and return its digests by name."""
    if not isinstance(given, dict):
        raise BadValueError(f"gateway_keys: a {type(given).__name__}", "a mapping of names to keys")
    for name, key in given.items():
        if not isinstance(key, str) or not re.fullmatch(rf"[!-~]{{{SHORTEST},512}}", key.strip()):
            raise BadValueError(f"gateway_keys.{checked_name(name)}", f"{SHORTEST} or more visible ASCII characters")
    return {checked_name(name): digest_of(key.strip()) for name, key in given.items()}
