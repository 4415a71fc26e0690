"""sparkrig doctor."""

from pathlib import Path
from typing import Annotated

import typer

from . import display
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

REPORT = Path("sparkrig-report.md")


def doctor(
    file: Annotated[Path | None, typer.Argument(help=f"Where --bundle writes, if not to {REPORT}.")] = None,
    bundle: Annotated[bool, typer.Option("--bundle", help="Also write a report that is fit to post.")] = False,
    no_measure: Annotated[bool, typer.Option("--no-measure", help="Do not measure the link's speed.")] = False,
    inventory: Inventory = DEFAULT_INVENTORY,
    ask_become: AskBecome = False,
    ask_vault: AskVault = False,
    vault_file: VaultFile = None,
    variables: Variables = None,
    as_json: AsJson = False,
) -> None:
    """Examine the cluster, whoever set it up, and name what is wrong. It changes nothing."""
    with clear_errors(as_json):
        if file and not bundle:
            raise InputError(f"To write a report to {file}, add --bundle. To read a log, use `sparkrig explain`.")
        report = (file or REPORT) if bundle else None
        cluster = cluster_of(inventory, ask_become, ask_vault, variables, vault_file)
        run(
            lambda show: cluster.doctor(bundle=report, measure=not no_measure, on_progress=show),
            as_json,
            lambda result: display.diagnosis(result, report),
        )
