"""Tells which machine each host of the inventory is, so that a new name moves and restarts nothing.

A machine's id is the name under which it was first set up. Ids decide the order of ranks and rails, and stand for
the nodes in the lock file and in a spec's digest. A machine is recognised by a permanent MAC address: machine ids
and host keys can be cloned at the factory, and change at a reinstall.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TypedDict

from ..module_utils.fabric import rail_change
from ..module_utils.node_facts import NodeFacts
from ..module_utils.serving.states import PLACEMENT_PREFIX
from .lock_file import Lock

Facts = Mapping[str, NodeFacts]


class Machine(TypedDict):
    id: str
    # Empty if the node has none of its own.
    mac: str


def _macs(facts: Facts) -> dict[str, str]:
    macs = {node: own["network"]["machine"] for node, own in facts.items()}
    uses = Counter(macs.values())
    return {node: mac if uses[mac] == 1 else "" for node, mac in macs.items()}


def _remembered(facts: Facts, lock: Lock) -> Iterator[tuple[str, str]]:
    """Yield ids with their MACs. The lock file comes first: a newcomer may bring the records of another cluster."""
    yield from lock.machines.items()
    for node in sorted(facts):
        for name, record in facts[node]["records"].items():
            if name.startswith(PLACEMENT_PREFIX) and isinstance(record.get("machines"), dict):
                yield from record["machines"].items()


def _by_rail_addresses(facts: Facts, lock: Lock) -> Iterator[tuple[str, str]]:
    """Yield nodes with their ids, for a lock file of release 0.8.1, which has no MACs."""
    locked = {name: {port: str(address) for port, address in own.items()} for name, own in lock.rails.items()}
    for node in sorted(facts.keys() - locked.keys()):
        held = facts[node]["records"].get(rail_change.RECORD, {}).get("addresses")
        yield from ((node, name) for name, addresses in locked.items() if name not in facts and addresses == held)


def identify(facts: Facts, lock: Lock) -> dict[str, Machine]:
    """Return each node's machine, in the order of their ids. One that replaces another takes over its id by name."""
    macs = _macs(facts)
    node_of = {mac: node for node, mac in macs.items() if mac}
    offers = [(node_of[mac], known) for known, mac in _remembered(facts, lock) if mac in node_of]
    if not lock.machines:
        offers += _by_rail_addresses(facts, lock)
    offers += [(node, node) for node in sorted(facts)]
    # For a newcomer whose name is the id of a machine that has been renamed.
    offers += [(node, f"{node}~{macs[node]}") for node in sorted(facts)]
    ids: dict[str, str] = {}
    for node, offered in offers:
        if offered not in ids.values():
            ids.setdefault(node, offered)
    return {node: Machine(id=ids[node], mac=macs[node]) for node in sorted(ids, key=ids.__getitem__)}


def name_of(known_id: str, machines: Mapping[str, Machine]) -> str:
    """Return the present name of a machine, or for one that has left the inventory a name that no host has."""
    present = (node for node, machine in machines.items() if machine["id"] == known_id)
    return next(present, f"{known_id} (gone)" if known_id in machines else known_id)
