"""What a terminal shows while a run goes on."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich import progress as bars
from rich.live import Live
from rich.table import Table
from rich.text import Text

from .display import console
from .results import Progress

# Every role calls on this one, so its tasks count as the caller's.
HELPER_ROLES = ("", "sparkrig")


@contextmanager
def progress() -> Iterator[Callable[[Progress], None]]:
    out = console(stderr=True)
    columns = (bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False), bars.TimeElapsedColumn())
    seen = set(HELPER_ROLES)
    role = ""
    with bars.Progress(*columns, console=out, transient=True, disable=not out.is_terminal) as spinner:
        line = spinner.add_task("Starting")

        def show(step: Progress) -> None:
            nonlocal role
            if step.kind == "task":
                if not step.task.startswith("Validating arguments"):
                    role = role if step.role in HELPER_ROLES else step.role
                    spinner.reset(line, description=f"{role}: {step.task}" if role else step.task)
                return
            # A role is named only once it has something to show.
            if role not in seen:
                seen.add(role)
                out.print(role, style="bold")
            if step.kind == "text":
                out.print(step.text)
            else:
                out.print(f"  {step.node}: {step.text or step.task}", style="yellow")

        yield show


@contextmanager
def nodes() -> Iterator[Callable[[Progress], None]]:
    """A table in a terminal, and else line after line."""
    out, rows = console(), dict[str, list[str]]()
    with Live(console=out, auto_refresh=False) if out.is_terminal else nullcontext() as live:

        def show(step: Progress) -> None:
            if step.kind == "text" and not live:
                out.print(step.text.strip())
            elif step.kind == "text" and live:
                node, *cells = (cell.strip() for cell in step.text.split("|", 3))
                rows[node] = [*cells, *[""] * (3 - len(cells)), time.strftime("%H:%M:%S")]
                table = Table("Node", "Memory available", "GPU", "Deployments", "As of", box=None, pad_edge=False)
                for name in sorted(rows):
                    table.add_row(*map(Text, (name, *rows[name])))
                live.update(table, refresh=True)

        yield show
