"""What the commands share: their options, and how a run or an error is shown."""

import dataclasses
import getpass
import json
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
import yaml

from . import display, live
from .cluster import Cluster
from .errors import InputError, SparkrigError
from .results import Progress, Result

DEFAULT_INVENTORY = Path("inventory")
Inventory = Annotated[Path, typer.Option("--inventory", "-i", metavar="PATH", help="The inventory's folder or file.")]
AskBecome = Annotated[bool, typer.Option("--ask-become-pass", "-K", help="Ask for the sudo password of the nodes.")]
AskVault = Annotated[bool, typer.Option("--ask-vault-pass", "-J", help="Ask for the Vault password.")]
VaultFile = Annotated[
    Path | None, typer.Option("--vault-password-file", metavar="FILE", help="Read the Vault password from this file.")
]
Variables = Annotated[
    list[str] | None,
    typer.Option("--extra-vars", "-e", metavar="VARIABLES", help="NAME=VALUE, a JSON object, or @FILE."),
]
Limit = Annotated[list[str] | None, typer.Option("--limit", "-l", metavar="NODES", help="Change only these nodes.")]
Check = Annotated[bool, typer.Option("--check", help="Change nothing; say what would change.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@contextmanager
def clear_errors(as_json: bool = False) -> Iterator[None]:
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
            "A download goes on until `sudo systemctl stop sparkrig-transfer`, and a pull or an update to its end. "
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


def cluster_of(
    inventory: Path, ask_become: bool, ask_vault: bool, given: list[str] | None, vault_file: Path | None = None
) -> Cluster:
    return Cluster(
        inventory,
        vault_password_file=vault_file,
        variables=parse_variables([text for text in given or [] if not text.startswith("@")]),
        variable_files=[text[1:] for text in given or [] if text.startswith("@")],
        become_password=getpass.getpass("sudo password on the nodes: ") if ask_become and inventory.exists() else None,
        vault_password=getpass.getpass("Vault password: ") if ask_vault and inventory.exists() else None,
    )


def run(
    work: Callable[[Callable[[Progress], None]], Result],
    as_json: bool,
    describe: Callable[[Result], None] = display.summary,
) -> None:
    with live.progress() as show:
        result = work(show)
    if as_json:
        _print_json(result)
    else:
        describe(result)
    raise typer.Exit(0 if result.ok else 2 if result.bad_input else 1)
