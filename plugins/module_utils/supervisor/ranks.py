"""All the ranks of a deployment, as their head sees them."""

import secrets
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, Protocol

from ..command import run
from ..findings import Finding, faults, finding, findings_of
from ..serving.spec import Gate, GateStep
from .rank import Reply

# A test takes a second, and about two to set up.
RETRY_SECONDS = 4


class AnyRank(Protocol):
    node: str

    def call(self, verb: str, **arguments: Any) -> Reply: ...


def begin(rank: AnyRank, verb: str, **arguments: Any) -> Future[Reply]:
    """Not in a pool, whose threads would keep the supervisor from ending while a test hangs."""
    future: Future[Reply] = Future()

    def work() -> None:
        try:
            future.set_result(rank.call(verb, **arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def ask_all(ranks: Sequence[AnyRank], verb: str, **arguments: Any) -> list[Reply]:
    return [future.result() for future in [begin(rank, verb, **arguments) for rank in ranks]]


def make_secrets(kind: str) -> dict[str, str]:
    """By file name."""
    if kind != "ssh_key":
        return {"token": secrets.token_hex(32)} if kind else {}
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        key = Path(folder, "key")
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(key))
        return {"key": key.read_text(), "key.pub": key.with_suffix(".pub").read_text()}


def run_gate(ranks: Sequence[AnyRank], gate: Gate) -> list[Finding]:
    by_node, deadline = {rank.node: rank for rank in ranks}, time.monotonic() + gate["seconds"]

    def too_late(step: GateStep) -> list[Finding]:
        rails = ", ".join(rail["interface"] for rail in step["arguments"]["rails"])
        measured = f"{step['tool']} had no result after {gate['seconds']:g} s"
        return [finding("measurement_failed", step["node"], measured, "a bandwidth figure", rail=rails)]

    def begin_all(steps: Sequence[GateStep]) -> list[Future[Reply]]:
        return [begin(by_node[s["node"]], "gate", tool=s["tool"], arguments=s["arguments"]) for s in steps]

    def do(steps: Sequence[GateStep]) -> list[list[Finding]]:
        futures = begin_all(steps)
        wait(futures, max(0, deadline - time.monotonic()))
        return [findings_of([f.result()]) if f.done() else too_late(s) for s, f in zip(steps, futures, strict=True)]

    found: list[Finding] = []
    try:
        for phase in (*gate["before"], *gate["sending"]):
            results = do(phase)
            low = [step for step, result in zip(phase, results, strict=True) if faults(result)]
            if low and phase in gate["sending"] and deadline - time.monotonic() > RETRY_SECONDS:
                results = [result for result in results if not faults(result)] + do(low)
            found += [one for result in results for one in result]
            if faults(found):
                break
    finally:
        wait(begin_all(gate["after"]), 10)
    return found
