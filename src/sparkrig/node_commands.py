"""The commands that upgrade the nodes, or take sparkrig off them."""

import sys
from typing import Annotated

import typer

from . import display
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

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def _confirm(consequence: str, limit: list[str] | None) -> None:
    text = f"On {', '.join(limit) if limit else 'every node'}, this {consequence}."
    if not sys.stdin.isatty():
        raise InputError(f"{text} Add --yes to go on, or --check to see what would change.")
    if not typer.confirm(f"{text} Go on?", err=True):
        raise InputError("Nothing was changed. --check shows what would be.")


def upgrade(
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    limit: Limit = None,
    check: Check = False,
    yes: Yes = False,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Update DGX OS and the firmware, reboot, verify the GPU and the link, and serve again."""
    with clear_errors(as_json):
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        if not (yes or check):
            _confirm("installs any updates and then reboots, with all that runs there", limit)
        run(
            lambda show: cluster.upgrade(limit=limit or (), check=check, on_progress=show),
            as_json,
            lambda result: display.account(result, check),
        )


def down(
    weights: Annotated[bool, typer.Option("--weights", help="Also delete the weights.")] = False,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    limit: Limit = None,
    check: Check = False,
    yes: Yes = False,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Remove what sparkrig installed, and restore what it replaced. Weights stay."""
    with clear_errors(as_json):
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        if not (yes or check):
            _confirm(f"ends all deployments and removes sparkrig{', with its weights' * weights}", limit)
        run(
            lambda show: cluster.down(weights=weights, limit=limit or (), check=check, on_progress=show),
            as_json,
            lambda result: display.account(result, check),
        )


COMMANDS = (upgrade, down)
