"""sparkrig fit."""

import dataclasses
import json
import re
from itertools import accumulate
from typing import Annotated

import typer
from rich.text import Text

from ansible_collections.sparkrig.cluster.plugins.module_utils.host.system import GIB
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models.fit import SHARE, SPARK_GIB

from . import display, fitting
from .commands import AsJson, clear_errors
from .errors import InputError
from .fitting import Fit

BAR_WIDTH = 60


def _tokens(text: str) -> int:
    if not (match := re.fullmatch(r"(\d{1,9})(k?)", re.sub("[,_]", "", text.strip().lower()))):
        raise InputError(f"--context is {text!r}; it must be a number of tokens, such as 32768 or 32k.")
    return int(match[1]) * (1024 if match[2] else 1)


def _layout(result: Fit) -> str:
    if result.tensor_parallel * result.pipeline_parallel == 1:
        return "on one node"
    ways = {"tensor": result.tensor_parallel, "pipeline": result.pipeline_parallel}
    used = " and ".join(f"{name} parallel {count}" for name, count in ways.items() if count > 1)
    return f"across {result.nodes} nodes ({used}{', as its heads do not divide' * (result.pipeline_parallel > 1)})"


def _show(result: Fit) -> None:
    out, node = display.console(), result.per_node
    kib = (result.kv_bytes_per_token or 0) / 1024
    cache = f"for {result.concurrency} x {result.context} tokens, at {kib:g} KiB a token"
    left = ("headroom", "within") if node.headroom_bytes >= 0 else ("too much", "beyond")
    rows = [
        ("#", "blue", "weights", node.weights_bytes, f"{result.weights_bytes / GIB:.1f} GiB in all"),
        ("=", "cyan", "KV cache", node.kv_bytes, "" if node.kv_bytes is None else cache),
        ("+", "magenta", "overhead", node.overhead_bytes, "the engine itself"),
        (
            ".",
            "green",
            left[0],
            abs(node.headroom_bytes),
            f"{left[1]} the {node.budget_bytes / GIB:.1f} GiB that models may take",
        ),
    ]
    scale = BAR_WIDTH / max(node.budget_bytes, node.budget_bytes - node.headroom_bytes)
    marks: list[tuple[str, str]] = []
    for (mark, style, *_), end in zip(rows[:3], accumulate(row[3] or 0 for row in rows), strict=False):
        marks += [(mark, style)] * (round(end * scale) - len(marks))
    marks += [rows[3][:2]] * (BAR_WIDTH - len(marks))
    limit = round(node.budget_bytes * scale)
    out.print(f"{result.model} ({result.architecture}) {_layout(result)}", style="bold")
    out.print(f"Each node has {node.memory_bytes / GIB:.1f} GiB, of which {1 - SHARE:.0%} is left to the system.\n")
    out.print(Text.assemble("  [", *marks[:limit], "]", *((mark, "red") for mark, _ in marks[limit:]), "\n"))
    for mark, style, name, size, note in rows:
        figure = "unknown" if size is None else f"{size / GIB:.1f} GiB"
        out.print(
            Text.assemble("  ", (" " if name == "too much" else mark, style), f" {name:9}{figure:>11}  {note}".rstrip())
        )
    verdicts = {
        True: ("It fits.", "green"),
        False: ("It does not fit.", "red"),
        None: ("It is unknown whether it fits.", "yellow"),
    }
    out.print(f"\n{verdicts[result.fits][0]}", style=f"bold {verdicts[result.fits][1]}")
    if result.fits is False:
        out.print("It would with any one of:" if result.would_fit else "No single change is enough.")
    for remedy in result.would_fit:
        out.print(f"  {remedy}")
    for warning in result.warnings:
        out.print(warning, style="yellow")


def fit(
    model: Annotated[
        str, typer.Argument(help="owner/name on Hugging Face, name:tag for Ollama, a folder or a GGUF file.")
    ],
    nodes: Annotated[int, typer.Option(help="The nodes to split it across.")] = 1,
    context: Annotated[
        str | None, typer.Option(help="Tokens for each request: 32768, or the model's maximum if less.")
    ] = None,
    concurrency: Annotated[int, typer.Option(help="Requests at once.")] = 4,
    kv_dtype: Annotated[str, typer.Option(help="The cache's type: auto (16 bits) or fp8.")] = "auto",
    memory_gib: Annotated[float, typer.Option(help="Each node's memory, as MemTotal gives it.")] = SPARK_GIB,
    revision: Annotated[str, typer.Option(help="A commit, branch or tag on Hugging Face.")] = "",
    as_json: AsJson = False,
) -> None:
    """Say whether a model fits in memory. It needs no cluster, and downloads no weights."""
    with clear_errors(as_json):
        result = fitting.fit(
            model,
            nodes=nodes,
            context=None if context is None else _tokens(context),
            concurrency=concurrency,
            kv_dtype=kv_dtype,
            memory_gib=memory_gib,
            revision=revision,
        )
    if as_json:
        print(json.dumps(dataclasses.asdict(result), indent=2))
    else:
        _show(result)
    raise typer.Exit(0 if result.fits else 1)
