"""A container that does one piece of work and ends."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..command import Outcome, run
from ..serving.spec import Process
from . import container


@contextmanager
def finished(kind: str, process: Process, seconds: float, options: Sequence[str] = ()) -> Iterator[tuple[str, Outcome]]:
    """The container's name and what it said. A deployment's name cannot start with _."""
    name = f"_{kind}"
    container.remove(name)
    container.write_script(container.private_folder(name), process, {})
    try:
        yield container.name_of(name), run(*container.command(name, process, options), timeout=seconds)
    finally:
        container.remove(name)
