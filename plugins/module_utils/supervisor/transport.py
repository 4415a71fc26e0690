"""The proof that a rank talks to its peers as planned. Over TCP all works, at half the speed."""

import re
from collections.abc import Sequence

from ..findings import Finding, finding
from ..host import network


def judge_nccl(node: str, log: str, wanted: str, devices: Sequence[str]) -> tuple[str, list[Finding]]:
    """NCCL prints `NET/IB : Using` with no device too, so the devices are counted."""
    used = sorted(set(re.findall(r"Using network (\w+)", log)))
    expected = f"`Using network {wanted}` in NCCL's log"
    if not used:
        return "", [finding("transport_unproved", node, "NCCL named no network", expected)]
    if used != [wanted]:
        return "", [finding("transport_wrong", node, f"NCCL uses {' and '.join(used)}", expected)]
    listed = " ".join(re.findall(r"NET/IB : Using (.*)", log))
    seen = sorted(set(re.findall(r"(?:\[\d+\]|\+)([\w.-]+):\d+/", listed)))
    if wanted == "IB" and (missing := [device for device in devices if device not in seen]):
        measured = f"NCCL uses {', '.join(seen) or 'no device'}, without {', '.join(missing)}"
        return "", [finding("transport_wrong", node, measured, "every rail")]
    return f"NET/{wanted}{' on ' * bool(seen)}{', '.join(seen)}", []


def judge_sockets(node: str, unit: str, peer_addresses: Sequence[str]) -> tuple[str, list[Finding]]:
    """With no GPU there is no NCCL, and the ranks' own connections show the way."""
    sockets = (socket for address in peer_addresses for socket in network.read_connections_to(address))
    # The supervisor's own logins do not count.
    own = sorted({s["address"] for s in sockets if s["unit"] == unit and s["program"] != "ssh"})
    if not own:
        expected = f"a connection to {' or '.join(peer_addresses)}"
        return "", [finding("transport_unproved", node, "the engine has no connection to a peer", expected)]
    return f"TCP from {', '.join(own)}", []
