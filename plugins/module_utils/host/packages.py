"""Which Debian packages are installed, and which are held."""

from typing import TypedDict

from ..command import run


class Packages(TypedDict):
    # Names joined by spaces: Ansible copies a list of thousands item by item, for every task.
    installed: str
    held: list[str]


def parse(text: str) -> Packages:
    rows = [line.split() for line in text.splitlines()]
    present = [(name, state) for name, state, *_ in (row for row in rows if len(row) > 1) if state[1:2] == "i"]
    return Packages(
        installed=" ".join(sorted({name for name, _ in present})),
        held=sorted({name for name, state in present if state[0] == "h"}),
    )


def read() -> Packages:
    return parse(run("dpkg-query", "--show", "--showformat=${Package} ${db:Status-Abbrev}\n").stdout)
