"""How clients reach the gateway."""

import shlex
from typing import TypedDict

from .. import endpoints
from .keys import FIRST, OF_THE_PAGE


class Entrance(TypedDict):
    node: str
    url: str
    # The names of all keys, and the files of those that this controller has.
    keys: list[str]
    key_files: dict[str, str]


def url_of(host: str, port: int, *, has_tls: bool) -> str:
    return f"{'https' if has_tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}/v1"


def _file_to_try(key_files: dict[str, str]) -> str:
    """Another key may be a colleague's or an agent's, and its use would be logged as theirs."""
    others = [file for name, file in key_files.items() if name != OF_THE_PAGE]
    return key_files.get(FIRST) or (others[0] if len(others) == 1 else "")


def curl(entrance: Entrance, name: str, task: str, prompt: str) -> str:
    """The key goes by standard input, since every user can read a program's arguments."""
    path, data = endpoints.sample_request(task, name, prompt)
    file = _file_to_try(entrance["key_files"])
    key = f'"$(cat {shlex.quote(file)})"' if file else '"$SPARKRIG_KEY"'
    call = [
        "curl",
        "-sS",
        entrance["url"].removesuffix("/v1") + path,
        "-H",
        "@-",
        "-H",
        "Content-Type: application/json",
    ]
    return f"printf 'Authorization: Bearer %s' {key} | {shlex.join([*call, '-d', data])}"


def describe(entrance: Entrance) -> str:
    keys = (f"  key {name}: {entrance['key_files'].get(name, 'not kept here')}" for name in entrance["keys"])
    return "\n".join((f"The gateway is at {entrance['url']}", *keys))
