"""Models that are given as a path on the node. The owner may delete one once an engine has imported it."""

from collections.abc import Iterable
from pathlib import Path

from .. import files, records

RECORD = "imports"


def imported() -> list[str]:
    return list(records.read_all().get(RECORD, {}).get("paths", []))


def _write(paths: list[str]) -> None:
    files.write_atomically(Path(records.path_of(RECORD)), records.text_of({"paths": paths}))


def note_import(path: str) -> None:
    if path not in imported():
        _write([*imported(), path])


def forget_import(path: str) -> None:
    if path in imported():
        _write([other for other in imported() if other != path])


def missing(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not Path(path).exists() and path not in imported()]
