"""Finds records and specs that cannot be read, and clears away the records that no role has written anew."""

from pathlib import Path

from .. import ledger, records
from ..findings import Finding, finding
from ..waiting import wait_until
from . import holdings, states
from . import spec as specs

# A supervisor writes its first state as soon as Python has started, and a lost one within a second.
FIRST_STATE_SECONDS = 3


def _finding(node: str, path: str | Path) -> Finding:
    condition = "is damaged or empty" if Path(path).exists() else "is missing"
    return finding("record_damaged", node, f"{path} {condition}", "a file that can be read")


def of_node(node: str) -> list[Finding]:
    found = [_finding(node, records.path_of(name)) for name in records.damaged()]
    try:
        ledger.read()
    except OSError as error:
        found.append({**_finding(node, ledger.LEDGER), "cure": str(error)})
    return found


def of_deployment(node: str, name: str, *, is_running: bool) -> list[Finding]:
    """Check the files of a supervised deployment that is meant to run."""
    found = []
    if holdings.declared_spec(name) is None:
        found.append(_finding(node, specs.path_of(name)))
    if not records.read(states.placement_name(name)):
        found.append(_finding(node, records.path_of(states.placement_name(name))))
    if is_running and not wait_until(lambda: states.read(name), FIRST_STATE_SECONDS):
        found.append(_finding(node, records.path_of(states.record_name(name))))
    return found


def set_aside(node: str) -> list[Finding]:
    found = []
    for path in (Path(records.path_of(name)) for name in records.damaged()):
        kept = path.replace(f"{path}.damaged")
        found.append(finding("record_set_aside", node, f"{path} is now {kept.name}", "a file that can be read"))
    return found
