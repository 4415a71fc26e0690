"""The commands for deployments, day to day."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from . import display, live
from .cluster import Cluster
from .commands import (
    DEFAULT_INVENTORY,
    AsJson,
    AskBecome,
    AskVault,
    Inventory,
    Variables,
    VaultFile,
    clear_errors,
    cluster_of,
    run,
)
from .errors import InputError
from .results import Progress, Result

Names = Annotated[list[str] | None, typer.Argument(help="Deployments; by default, all.")]


def _without_changes(show: Callable[[Progress], None]) -> Callable[[Progress], None]:
    """A step that only would change something must not read as one that did."""
    return lambda step: show(step) if step.kind != "changed" or step.text else None


def plan(
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Show what would run where, in how much memory and by which commands. It changes nothing."""
    with clear_errors(as_json):
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        run(lambda show: cluster.plan(on_progress=_without_changes(show)), as_json, display.plan)


def _command(method: Callable[..., Result], text: str, describe: Callable[[Result], None]) -> Callable[..., None]:
    def command(
        names: Names = None,
        inventory: Inventory = DEFAULT_INVENTORY,
        ask_become: AskBecome = False,
        ask_vault: AskVault = False,
        vault_file: VaultFile = None,
        variables: Variables = None,
        as_json: AsJson = False,
    ) -> None:
        with clear_errors(as_json):
            cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
            run(lambda show: method(cluster, names or (), on_progress=show), as_json, describe)

    command.__name__, command.__doc__ = method.__name__, text
    return command


def status(
    names: Names = None,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Show all nodes live, until Ctrl-C.")] = False,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Say how each rank is, and ask each deployment a real question."""
    with clear_errors(as_json):
        if watch and (as_json or names):
            raise InputError("--watch shows everything and never ends, so it takes no name and has no JSON.")
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        if not watch:
            run(lambda show: cluster.status(names or (), on_progress=show), as_json, display.status)
        with suppress(KeyboardInterrupt):
            with live.nodes() as show_node:
                result = cluster.watch(show_node)
            run(lambda _: result, as_json, display.problems)


def _print_line(step: Progress) -> None:
    if step.kind == "text":
        print(step.text.strip(), flush=True)


def logs(
    names: Names = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Show new lines as they come, until Ctrl-C.")] = False,
    lines: Annotated[int, typer.Option("--lines", "-n", min=1, help="How many of each rank's last lines.")] = 100,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Show what the engines say, from all ranks."""
    with clear_errors(as_json):
        if follow and as_json:
            raise InputError("--follow never ends, so it has no JSON. Leave one of the two out.")
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        if not follow:
            run(lambda show: cluster.logs(names or (), lines=lines, on_progress=show), as_json, display.logs)
        with suppress(KeyboardInterrupt):
            result = cluster.logs(names or (), lines=lines, follow=True, on_progress=_print_line)
            run(lambda _: result, as_json, display.logs)


COMMANDS = (
    plan,
    status,
    logs,
    _command(Cluster.start, "Start deployments, also those that `stop` holds.", display.summary),
    _command(
        Cluster.stop, "Stop deployments. They stay stopped, across reboots and `up`, until `start`.", display.stopped
    ),
    _command(Cluster.restart, "Restart deployments that are running, with all their ranks.", display.summary),
)
