"""The sparkrig command. Exit codes: 0 fine, 1 a fault or a failed run, 2 bad usage or input."""

import dataclasses
import getpass
import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from . import added_nodes, display, first_inventory
from .cluster import Cluster
from .errors import InputError, SparkrigError
from .logins import Logins
from .results import Progress, Result

# Locals in a traceback would show passwords.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_show_locals=False)

DEFAULT_INVENTORY = Path("inventory")
Inventory = Annotated[Path, typer.Option("--inventory", "-i", help="The inventory's folder or file.")]
AskBecome = Annotated[bool, typer.Option("--ask-become-pass", "-K", help="Ask for the sudo password of the nodes.")]
AskVault = Annotated[bool, typer.Option("--ask-vault-pass", "-J", help="Ask for the Vault password.")]
Variables = Annotated[list[str] | None, typer.Option("--extra-vars", "-e", help="NAME=VALUE, a JSON object, or @FILE.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@contextmanager
def _clear_errors(as_json: bool = False) -> Iterator[None]:
    try:
        yield
    except SparkrigError as error:
        display.console(stderr=True).print(str(error), style="red")
        if as_json:
            _print_json(Result(bad_input=isinstance(error, InputError), errors=[str(error)]))
        raise typer.Exit(error.exit_code) from None
    except KeyboardInterrupt:
        display.console(stderr=True).print(
            "Interrupted. A step that a node had begun finishes there, and test servers end within minutes. "
            "It is safe to run again."
        )
        raise typer.Exit(130) from None


def _print_json(result: Result) -> None:
    print(json.dumps(dataclasses.asdict(result), indent=2))


def parse_variables(given: list[str]) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for text in given:
        try:
            if text.lstrip().startswith("{"):
                variables |= yaml.safe_load(text)
            else:
                variables |= dict(word.split("=", 1) for word in shlex.split(text))
        except (yaml.YAMLError, ValueError):
            raise InputError("-e takes NAME=VALUE, a JSON object, or @FILE.") from None
    return variables


def _cluster(inventory: Path, ask_become: bool, ask_vault: bool, given: list[str] | None) -> Cluster:
    return Cluster(
        inventory,
        variables=parse_variables([text for text in given or [] if not text.startswith("@")]),
        variable_files=[text[1:] for text in given or [] if text.startswith("@")],
        become_password=getpass.getpass("sudo password on the nodes: ") if ask_become and inventory.exists() else None,
        vault_password=getpass.getpass("Vault password: ") if ask_vault and inventory.exists() else None,
    )


def _run(work: Callable[[Callable[[Progress], None]], Result], as_json: bool, check: bool = False) -> None:
    with display.live_progress() as show:
        result = work(show)
    if as_json:
        _print_json(result)
    else:
        display.summary(result, check)
    raise typer.Exit(0 if result.ok else 2 if result.bad_input else 1)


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
    with _clear_errors():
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
    tags: Annotated[list[str] | None, typer.Option("--tags", "-t", help="Run only these roles.")] = None,
    limit: Annotated[list[str] | None, typer.Option("--limit", "-l", help="Change only these nodes.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Change nothing; say what would change.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show changes to files.")] = False,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Set the nodes up, verify their link and serve the deployments: site.yml."""
    with _clear_errors(as_json):
        cluster = _cluster(inventory, ask_become, ask_vault, variables)
        selection = {"tags": tags or (), "limit": limit or ()}
        _run(lambda show: cluster.up(**selection, check=check, diff=diff, on_progress=show), as_json, check)


@app.command()
def verify(
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Measure every rail in both directions, now."""
    with _clear_errors(as_json):
        cluster = _cluster(inventory, ask_become, ask_vault, variables)
        _run(lambda show: cluster.verify(on_progress=show), as_json)
