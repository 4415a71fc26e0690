"""sparkrig key."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer

from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway import entrance

from . import display, gateway_access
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
from .results import Result

app = typer.Typer(help="List, make, show and revoke the gateway's keys.")
Name = Annotated[str, typer.Argument(metavar="[NAME]", help="Whose key it is, such as a person or an agent.")]
Names = Annotated[list[str], typer.Argument(metavar="NAME...", help="Whose keys they are, such as people or agents.")]


def _describe(result: Result) -> None:
    display.problems(result)
    if result.ok:
        display.console().print(entrance.describe(result.gateway) if result.gateway else "There is no gateway.")


@app.command("list")
def list_keys(
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Name the keys that open the gateway. `sparkrig key` alone does the same."""
    with clear_errors(as_json):
        run(lambda _: cluster_of(inventory, ask_become, ask_vault, variables, vault_file).keys(), as_json, _describe)


@app.callback(invoke_without_command=True)
def main(
    context: typer.Context,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    options = (inventory, ask_become, ask_vault, vault_file, variables, as_json)
    if context.invoked_subcommand is None:
        list_keys(*options)
    elif options != (DEFAULT_INVENTORY, False, False, None, None, False):
        context.fail(f"Put the options after `{context.invoked_subcommand}`.")


def _changing(verb: str, method: Callable[..., Result], text: str) -> None:
    @app.command(verb, help=text)
    def command(
        names: Names,
        inventory: Inventory = DEFAULT_INVENTORY,
        ask_become: AskBecome = False,
        ask_vault: AskVault = False,
        vault_file: VaultFile = None,
        variables: Variables = None,
        as_json: AsJson = False,
    ) -> None:
        with clear_errors(as_json):
            change = partial(method, cluster_of(inventory, ask_become, ask_vault, variables, vault_file), names)
            run(lambda show: change(on_progress=show), as_json, _describe)


_changing("add", Cluster.add_key, "Make a key for each name. `sparkrig key show NAME` prints it.")
_changing("revoke", Cluster.revoke_key, "Refuse these keys from now on. Answers that have begun are finished.")


@app.command()
def show(name: Name = "", inventory: Inventory = DEFAULT_INVENTORY) -> None:
    """Print a key that this machine keeps. It asks no node."""
    with clear_errors():
        print(gateway_access.of_inventory(inventory, name)[1])
