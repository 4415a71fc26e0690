"""sparkrig models."""

from typing import Annotated

import typer

from . import display
from .commands import (
    DEFAULT_INVENTORY,
    AsJson,
    AskBecome,
    AskVault,
    Inventory,
    Limit,
    Variables,
    VaultFile,
    clear_errors,
    cluster_of,
    run,
)
from .errors import InputError

app = typer.Typer(help="List, pull, verify and remove the models on the nodes. Alone, it lists them.")


@app.callback(invoke_without_command=True)
@app.command("list")
def list_models(
    context: typer.Context,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """List what is in sparkrig's store, and in your Hugging Face, Ollama and LM Studio folders."""
    with clear_errors(as_json):
        if context.invoked_subcommand and (
            inventory != DEFAULT_INVENTORY or ask_become or ask_vault or vault_file or variables or as_json
        ):
            raise InputError(f"Put the options after `{context.invoked_subcommand}`.")
        if context.invoked_subcommand:
            return
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        run(lambda show: cluster.models(on_progress=show), as_json, describe=display.models)


@app.command()
def pull(
    models: Annotated[list[str], typer.Argument(help="owner/name on Hugging Face, or a path on one of the nodes.")],
    revision: Annotated[str | None, typer.Option(help="A commit, branch or tag.")] = None,
    update: Annotated[bool, typer.Option("--update", help="Take the newest revision, not the pinned one.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Fetch it even if it cannot fit in memory.")] = False,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    limit: Limit = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Download models once, and copy them to every node."""
    with clear_errors(as_json):
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        run(
            lambda show: cluster.pull_models(
                models, revision=revision, update=update, force=force, limit=limit or (), on_progress=show
            ),
            as_json,
        )


@app.command()
def verify(
    models: Annotated[
        list[str] | None, typer.Argument(help="Names as listed; by default, all that are stored.")
    ] = None,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Hash the stored files again, and replace those that are damaged."""
    with clear_errors(as_json):
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        run(lambda show: cluster.verify_models(models or (), on_progress=show), as_json, describe=display.verified)


@app.command()
def remove(
    models: Annotated[list[str], typer.Argument(help="Names as listed. NAME@COMMIT removes one revision.")],
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    limit: Limit = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Remove models that nothing uses. Your own folders are never touched."""
    with clear_errors(as_json):
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        run(lambda show: cluster.remove_models(models, limit=limit or (), on_progress=show), as_json)
