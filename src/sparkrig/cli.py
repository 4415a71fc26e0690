"""The sparkrig command. Exit codes: 0 fine, 1 a fault or a failed run, 2 bad usage or input."""

import getpass
import shlex
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from . import (
    added_nodes,
    bench_command,
    chat_command,
    display,
    doctor_command,
    explain_command,
    first_inventory,
    fit_command,
    help_text,
    import_command,
    key_command,
    models_command,
    node_commands,
    serving_commands,
)
from .commands import (
    DEFAULT_INVENTORY,
    AsJson,
    AskBecome,
    AskVault,
    Check,
    Inventory,
    Limit,
    Variables,
    VaultFile,
    clear_errors,
    cluster_of,
    run,
)
from .errors import InputError
from .logins import Logins

# Locals in a traceback would show passwords.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_show_locals=False, rich_markup_mode=None
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"sparkrig {metadata.version('sparkrig')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Turn DGX Sparks into a verified inference cluster."""


@app.command()
def init(
    nodes: Annotated[list[str], typer.Argument(help="Each node's name or IP address on your LAN.")],
    user: Annotated[str | None, typer.Option("--user", "-u", help="Your user on the nodes, if not as here.")] = None,
    inventory: Inventory = DEFAULT_INVENTORY,
    model: Annotated[str, typer.Option(help="The first model to serve.")] = first_inventory.STARTER_MODEL,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The nodes' SSH port.")] = None,
    key: Annotated[Path | None, typer.Option(help="The private key to use. It is made if it does not exist.")] = None,
    known_hosts: Annotated[Path | None, typer.Option(help="Keep host keys here, not in ~/.ssh/known_hosts.")] = None,
    fingerprint: Annotated[
        list[str] | None, typer.Option(help="A node's SHA256:... host key, to confirm it without being asked.")
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Add the nodes to the inventory that is there.")] = False,
) -> None:
    """Confirm each node's host key, set up a key login, and write an inventory with a starter deployment."""
    out = display.console()
    key, known_hosts = (path and path.expanduser().absolute() for path in (key, known_hosts))
    logins = Logins(user or getpass.getuser(), port, key, known_hosts, fingerprint or [], out.print)
    with clear_errors():
        if add and model != first_inventory.STARTER_MODEL:
            raise InputError("--add changes no deployment, so leave out --model. Edit sparkrig_deployments instead.")
        if add:
            written = added_nodes.add(nodes, logins, user, inventory)
        else:
            written = first_inventory.create(nodes, logins, inventory, model)
    place = [] if inventory == DEFAULT_INVENTORY else ["-i", str(inventory)]
    names = ", ".join(written.nodes)
    out.print(f"Added {names} to {written.path}." if add else f"Wrote {written.path} for {names}.", style="bold green")
    out.print(f"Next: {shlex.join(['sparkrig', 'up', *place, *['-K'] * written.needs_sudo_password])}")


@app.command()
def up(
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    tags: Annotated[list[str] | None, typer.Option("--tags", "-t", help="Run only these roles.")] = None,
    limit: Limit = None,
    check: Check = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show changes to files.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Try settings again that were rolled back.")] = False,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Set the nodes up, verify their link and serve the deployments: site.yml."""
    with clear_errors(as_json):
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        selection = {"tags": tags or (), "limit": limit or ()}
        run(
            lambda show: cluster.up(**selection, check=check, diff=diff, retry=retry, on_progress=show),
            as_json,
            lambda result: display.summary(result, check),
        )


@app.command()
def verify(
    nccl: Annotated[bool, typer.Option("--nccl", help="Also run an all-reduce. Stop all deployments first.")] = False,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Measure every rail in both directions, now."""
    with clear_errors(as_json):
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        run(lambda show: cluster.verify(nccl=nccl, on_progress=show), as_json)


for command in (*serving_commands.COMMANDS, *node_commands.COMMANDS):
    app.command()(command)
app.command()(fit_command.fit)
app.command()(chat_command.chat)
app.command()(bench_command.bench)
app.command()(doctor_command.doctor)
app.command()(explain_command.explain)
app.command("import")(import_command.import_recipe)
app.add_typer(models_command.app, name="models")
app.add_typer(key_command.app, name="key")
help_text.use_in(app)
