"""What a command prints once its run has ended."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import Finding, describe, headline
from ansible_collections.sparkrig.cluster.plugins.module_utils.job_progress import size_text
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import day_to_day
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway import entrance

from .results import Result

STYLE_BY_SEVERITY = {"fault": "bold red", "warning": "yellow", "waived": "yellow"}


def console(stderr: bool = False) -> Console:
    # Unwrapped, so that commands can be copied; no markup, since messages quote users' text.
    return Console(stderr=stderr, soft_wrap=True, markup=False, highlight=False, emoji=False)


def _link_table(result: Result) -> Table:
    table = Table("Test", "From", "To", "Rail", "Gb/s", "Expected", "Last pass", box=None, pad_edge=False)
    for figure in result.measurements:
        cells = (figure["tool"], figure["sender"], figure["receiver"], figure["rail"])
        low = figure["gbits"] < figure["min_gbits"]
        last = f"{figure['last_gbits']:.4g}" if "last_gbits" in figure else ""
        numbers = (f"{figure['gbits']:.4g}", f"{figure['min_gbits']:g}", last)
        table.add_row(*map(Text, (*cells, *numbers)), style="yellow" if low else None)
    return table


def _print_models(result: Result) -> None:
    table = Table("Node", "Kept by", "Model", "Revision", "Size", "Used by", box=None, pad_edge=False)
    for model in result.models:
        size = size_text(model["size_bytes"]) + ("" if model["whole"] else ", not whole")
        cells = (
            model["node"],
            model["place"],
            model["name"],
            model["revision"][:12],
            size,
            ", ".join(model["used_by"]),
        )
        table.add_row(*map(Text, cells), style=None if model["whole"] else "yellow")
    out = console()
    # However narrow the terminal, a name stays in one piece, to be copied or searched for.
    out.width = 10**4
    out.print(table if result.models else "No node has a model.")


def _merged(some: Sequence[Finding]) -> list[Finding]:
    """Join the findings that differ only in their node into one that names all those nodes."""
    alike: dict[str, list[Finding]] = {}
    for found in some:
        alike.setdefault(describe({**found, "node": ""}), []).append(found)
    return [
        {**group[0], "node": ", ".join(sorted({found["node"] for found in group} - {""}))} for group in alike.values()
    ]


def findings(some: Sequence[Finding]) -> None:
    out = console()
    for found in sorted(_merged(some), key=lambda found: found["severity"] == "fault"):
        out.print(f"\n{headline(found)}", style=STYLE_BY_SEVERITY[found["severity"]])
        out.print(describe(found).removeprefix(headline(found) + "\n"))


def problems(result: Result) -> None:
    findings(result.findings)
    for error in result.errors:
        console().print(f"\n{error}", style="red")


def _print_link(result: Result) -> None:
    if result.link:
        console().print(f"\nLink: {result.link}", style="bold")
    if result.measurements:
        console().print(_link_table(result))


def diagnosis(result: Result, report: Path | None) -> None:
    out = console()
    out.print(f"\n{result.overview}")
    _print_link(result)
    problems(result)
    if result.ok:
        out.print("\nNo fault was found.", style="bold green")
    if report and result.overview:
        out.print(f"\nThe report is in {report}. Read it before you post it.")


def _print_deployments(result: Result) -> None:
    """Print one entry for each deployment. An engine's own address is shown only if no gateway leads to it."""
    out = console()
    for name in dict.fromkeys(served["name"] for served in result.endpoints):
        replicas = [served for served in result.endpoints if served["name"] == name]
        first = replicas[0]
        if name in result.requests:
            places = ", ".join(served["node"] for served in replicas)
        else:
            places = ", ".join(f"{served['node']} at {served['url']}" for served in replicas)
        out.print(f"\n{name} is served on {places}", style="bold green")
        out.print(f"  model:    {first['model']} ({first['engine']})\n  answered: {first['answer'][:200]!r}")
        out.print(f"  try it:   {result.requests.get(name, first['curl'])}")


def summary(result: Result, check: bool = False) -> None:
    out = console()
    _print_link(result)
    if result.nccl:
        out.print(f"\n{result.nccl}", style="bold")
    problems(result)
    if result.models:
        out.print()
        _print_models(result)
    if result.gateway and result.ok:
        out.print(f"\n{entrance.describe(result.gateway)}", style="bold green")
    _print_deployments(result)
    if result.overview and result.ok and result.gateway:
        out.print(f"\n{result.overview}", style="bold green")
    counts = ", ".join(f"{count} on {node}" for node, count in result.changed.items() if count)
    changes = f" Tasks that {'would change' if check else 'changed'} something: {counts or 'none'}."
    out.print(f"\n{'Done.' if result.ok else 'Failed.'}{changes}", style="bold green" if result.ok else "bold red")


def account(result: Result, check: bool) -> None:
    if result.overview:
        console().print(f"\n{result.overview}")
    if check and result.ok:
        problems(result)
        console().print("\nNothing was changed.", style="bold green")
    else:
        summary(result, check)


def stopped(result: Result) -> None:
    summary(result)
    if result.ok:
        console().print("What was stopped stays so, across reboots and `sparkrig up`, until `sparkrig start`.")


def models(result: Result) -> None:
    if result.ok:
        _print_models(result)
    else:
        summary(result)


def verified(result: Result) -> None:
    if result.ok and not result.models:
        console().print("The store is empty on every node, so nothing was verified.")
    else:
        summary(result)


def plan(result: Result) -> None:
    if result.overview:
        console().print(f"\n{result.overview}")
    problems(result)


def status(result: Result) -> None:
    if result.deployments or result.ok:
        console().print(day_to_day.describe_statuses(result.deployments))
    problems(result)


def logs(result: Result) -> None:
    for line in result.logs:
        print(day_to_day.describe_line(line))
    problems(result)
