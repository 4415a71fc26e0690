"""Keeps new clients from an engine that is not ready yet, or is about to stop.

A refused connection is what tells the gateway and its relays, whichever process or settings they run, to take
another replica. Connections that are open go on, and so do the supervisor's requests and the engine's own.
"""

import contextlib
import pwd
from collections.abc import Collection

from ..command import run
from ..supervisor import firewall


def _chains(name: str) -> dict[str, str]:
    """Return the chain's name for each hook."""
    return {hook: f"fence_{hook}_{name}" for hook in ("input", "output")}


def _own_users(service_user: str) -> str:
    with contextlib.suppress(KeyError):
        return f"{{ 0, {pwd.getpwnam(service_user).pw_uid} }}"
    return "0"


def rules(name: str, ports: Collection[int], service_user: str) -> str:
    listed = ", ".join(map(str, sorted(ports)))
    refusal = f"tcp dport {{ {listed} }} tcp flags & (syn | ack) == syn reject with tcp reset"
    # The user of a local client is known only on its way out.
    clients = {"input": "iif != lo", "output": f"oif lo meta skuid != {_own_users(service_user)}"}
    lines = [f"add table {firewall.TABLE}"]
    for hook, chain in _chains(name).items():
        lines += [
            f"add chain {firewall.TABLE} {chain} {{ type filter hook {hook} priority -5; }}",
            f"flush chain {firewall.TABLE} {chain}",
            f"add rule {firewall.TABLE} {chain} {clients[hook]} {refusal}",
        ]
    return "\n".join(lines)


def put_up(name: str, ports: Collection[int], service_user: str) -> None:
    """A failure is only logged, since a start or a stop without the fence is better than none."""
    if not (outcome := run("nft", rules(name, ports, service_user))).ok:
        print(f"sparkrig: new clients cannot be kept from {name}: {outcome.complaint}", flush=True)


def lift(name: str) -> None:
    for chain in _chains(name).values():
        firewall.lift_chain(chain)
