"""Goes the client's way: through the running gateway to one replica."""

import re

from . import gateway
from .findings import Finding, finding
from .serving import probe
from .serving.api import Api

CHECK_SOCKET = "check.socket"
REPLICA_HEADER = "X-Sparkrig-Replica"


def label_of(node: str) -> str:
    """Return a node's name as HAProxy takes it for a server."""
    return re.sub(r"[^\w.:-]", "_", node, flags=re.ASCII)


def read() -> dict[str, dict[str, bool]]:
    """Return, by deployment and replica, whether the gateway would send it a request."""
    routes: dict[str, dict[str, bool]] = {}
    for row in gateway.checks(gateway.SOCKETS):
        routes.setdefault(row["pxname"].removeprefix("deployment_"), {})[row["svname"]] = row["status"].startswith("UP")
    return routes


def _silent_relay(node: str, name: str, label: str) -> list[Finding]:
    return [
        finding("relay_unreachable", label, f"from {node}: {row['check_desc']}", "it answers")
        for row in gateway.checks(gateway.SOCKETS, "relays")
        if row["pxname"] == f"relays_{name}" and row["svname"] == label and not gateway.has_answered(row)
    ]


def _unasked(node: str, name: str, label: str) -> list[Finding]:
    if read().get(name, {}).get(label):
        return [finding("gateway_outdated", node, "it has no socket for checks", "a request through it")]
    return [finding("no_answer", label, f"{name}: the gateway on {node} holds it to be down", "an answer")]


def ask(node: str, name: str, label: str, task: str, prompt: str, expect: str, seconds: float) -> probe.Answer:
    """Send a real request. `node` is the gateway's, and `label` the replica's."""
    path = gateway.SOCKETS / CHECK_SOCKET
    if not gateway.ask(gateway.SOCKETS, "gateway", "show info"):
        down = finding("gateway_down", node, f"{gateway.UNIT} does not answer", "it passes requests on")
        return probe.Answer(answer="", findings=[down])
    if not path.exists():
        return probe.Answer(answer="", findings=_silent_relay(node, name, label) or _unasked(node, name, label))
    answer = probe.ask(Api(str(path), seconds, {REPLICA_HEADER: label}), label, name, task, prompt, expect)
    if answer["findings"] and (silent := _silent_relay(node, name, label)):
        return probe.Answer(answer="", findings=silent)
    return answer
