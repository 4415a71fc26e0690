"""The kinds of faults that the soak makes."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from .. import harms, serving
from ..faults import COPIES, SPLIT, Rig, until
from ..scenarios import PAIR, A, B


@dataclass(frozen=True)
class Kind:
    name: str
    # It does the harm on a node. If it returns a context manager, the fault lasts while that is open.
    harm: Callable[[Rig, str], AbstractContextManager[None] | None]
    nodes: tuple[str, ...] = PAIR
    # The deployments that must start again. A replica does so only on the harmed node.
    restarts: tuple[str, ...] = (SPLIT,)
    # How much of a restart budget it may spend.
    cost: int = 1
    # Whether `status` must fail while it lasts, even if some replica still serves.
    fails_status: bool = False
    # Whether only the controller can mend it, by an `up` that `status` asks for.
    needs_up: bool = False
    # Its share of the rounds.
    weight: int = 1


@contextmanager
def _until_it_waits(rig: Rig, outage: AbstractContextManager[None]) -> Iterator[None]:
    with outage:
        rig.until_state(lambda state: state["state"] == "waiting" and state["findings"])
        yield


@contextmanager
def _crash_on_a_full_disk(rig: Rig, node: str) -> Iterator[None]:
    with harms.disk_full(rig, node):
        rig.signal_rank(node, "KILL")
        # That is long enough for the supervisor to try to write.
        time.sleep(3)
        yield


def _crash_with_a_damaged_shard(rig: Rig, node: str) -> None:
    harms.zero_part_of(rig, node, harms.shard_of(rig, node))
    rig.signal_rank(node, "KILL")


def _empty_the_gateways_records(rig: Rig, _: str) -> None:
    for node in PAIR:
        harms.empty(rig, node, f"{harms.RECORDS}/gateway.json")


def _empty_the_keys(rig: Rig, node: str) -> None:
    """HAProxy reads the file only when it starts."""
    harms.empty(rig, node, harms.KEYS_MAP)
    harms.kill_haproxy(rig, node)


def _disable_a_unit(rig: Rig, node: str) -> None:
    rig.hosts[node].check_output(f"systemctl disable {serving.unit_of(SPLIT)}")


@contextmanager
def _crowd(rig: Rig, _: str) -> Iterator[None]:
    with harms.idle_connections(rig.gateway().url):
        # The soak's commands load the machine, so a test of its own holds the gateway to one second.
        until(lambda: not rig.complaints(seconds=3), lambda: "clients are answered beside idle connections", 6)
        yield


def _outage(name: str, harm: Callable[[Rig], AbstractContextManager[None]]) -> Kind:
    return Kind(name, lambda rig, _: _until_it_waits(rig, harm(rig)), nodes=(B,), cost=0, fails_status=True)


def _damage(name: str, harm: Callable[[Rig, str], None], nodes: tuple[str, ...] = PAIR) -> Kind:
    return Kind(name, harm, nodes, restarts=(), needs_up=True)


KINDS = (
    Kind("rank_killed", lambda rig, node: rig.signal_rank(node, "KILL"), weight=2),
    Kind("replica_killed", lambda rig, node: rig.signal_rank(node, "KILL", COPIES), restarts=(COPIES,), weight=2),
    Kind("rank_frozen", lambda rig, node: rig.signal_rank(node, "STOP")),
    Kind("hang", lambda rig, _: rig.mood("hang"), nodes=(A,)),
    Kind("nonsense", lambda rig, _: rig.mood("nonsense"), nodes=(A,)),
    Kind("heads_supervisor_killed", Rig.kill_supervisor, nodes=(A,)),
    Kind("workers_supervisor_killed", Rig.kill_supervisor, nodes=(B,)),
    _outage("cable_out", Rig.cable_out),
    _outage("partitioned", Rig.partitioned),
    _outage("worker_away", Rig.worker_away),
    Kind("docker_stopped", harms.docker_stopped, restarts=(SPLIT, COPIES), cost=0, fails_status=True),
    Kind("disk_full", _crash_on_a_full_disk),
    # The other node has the owner's own files, which sparkrig does not write to.
    Kind("shard_damaged", _crash_with_a_damaged_shard, nodes=(B,), needs_up=True),
    Kind("relay_blocked", lambda rig, _: harms.relay_blocked(rig), (B,), restarts=(), cost=0, fails_status=True),
    Kind("gateway_killed", harms.kill_haproxy, nodes=(A,), restarts=(), cost=0),
    Kind("relay_killed", harms.kill_haproxy, nodes=(B,), restarts=(), cost=0),
    Kind("idle_connections", _crowd, nodes=(A,), restarts=(), cost=0),
    _damage("records_emptied", lambda rig, node: harms.empty(rig, node, f"{harms.RECORDS}/*.json")),
    _damage("gateway_records_emptied", _empty_the_gateways_records, nodes=(A,)),
    _damage("keys_emptied", _empty_the_keys, nodes=(A,)),
    _damage("unit_disabled", _disable_a_unit),
)
