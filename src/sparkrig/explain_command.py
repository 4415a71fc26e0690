"""sparkrig explain."""

import dataclasses
import gzip
import json
import os
import stat
import sys
import zlib
from contextlib import nullcontext
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import IO, Annotated, cast

import typer

from ansible_collections.sparkrig.cluster.plugins.plugin_utils.pastes import explanation
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.pastes.explanation import KNOWN, Explanation

from . import display
from .commands import AsJson, clear_errors
from .errors import InputError


def _is_device(given: IO[bytes]) -> bool:
    """A device such as /dev/zero never ends. A terminal does, and so does /dev/null."""
    try:
        status = os.fstat(given.fileno())
    except OSError:
        # A stream in memory has no descriptor.
        return False
    is_special = stat.S_ISCHR(status.st_mode) or stat.S_ISBLK(status.st_mode)
    return is_special and not given.isatty() and not os.path.samestat(status, Path(os.devnull).stat())


def _read(name: str) -> Explanation:
    if name == "-" and sys.stdin.isatty():
        display.console(stderr=True).print("Paste it, then press Enter and Ctrl-D.")
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as given:
            if _is_device(given):
                raise OSError("it is a device, not a log")
            stream = BufferedReader(given)  # type: ignore[type-var]
            is_packed = stream.peek(2)[:2] == b"\x1f\x8b"
            return explanation.explain(cast(IO[bytes], gzip.open(stream)) if is_packed else stream)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{name} cannot be read: {cause}. Name a file, or - to read what you pipe or paste.") from None


def _show(result: Explanation) -> None:
    out = display.console()
    for reading in result.readings:
        out.print(f"{reading['source']}: {reading['text']}")
    if result.has_more:
        out.print("More was read than is shown.")
    display.findings(result.findings)
    if not result.recognised:
        out.print(f"Nothing was recognised, so nothing was checked. sparkrig knows {KNOWN}.", style="yellow")
    elif result.ok:
        out.print("\nNo fault was found in what was recognised.", style="bold green")


def explain(
    file: Annotated[str, typer.Argument(help="A log or a tool's output; - reads the standard input.")],
    as_json: AsJson = False,
) -> None:
    """Say what a saved log or a pasted output means. It needs no cluster."""
    if isinstance(sys.stdout, TextIOWrapper):
        # A log is quoted, and may hold letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    with clear_errors(as_json):
        result = _read(file)
    if as_json:
        print(json.dumps(dataclasses.asdict(result), indent=2))
    else:
        _show(result)
    raise typer.Exit(0 if result.ok else 1)
