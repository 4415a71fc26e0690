"""What is wrong with sparkrig's units, beyond what a deployment's supervisor tells."""

from collections.abc import Mapping

from . import gateway
from .findings import Finding, finding
from .host import units
from .waiting import wait_until

ROLE_BY_UNIT = {
    "sparkrig-open-webui.service": "open_webui",
    **dict.fromkeys((f"sparkrig-{name}.service" for name in ("metrics", "node-exporter", "prometheus")), "monitoring"),
}
# A reload replaces the socket.
RELOAD_SECONDS = 2
Units = Mapping[str, units.Unit]


def overridden(node: str, states: Units) -> list[Finding]:
    """A drop-in is the owner's file, so it is named and stays."""
    return [
        finding("unit_overridden", node, path, f"{name} as sparkrig wrote it")
        for name, state in states.items()
        for path in state["drop_ins"]
        if name.startswith("sparkrig-")
    ]


def not_enabled(node: str, unit: str, cure: str) -> Finding:
    return finding("unit_not_enabled", node, f"{unit} is not enabled", "it starts at boot", cure=cure)


def _answers(process: str) -> bool:
    return wait_until(lambda: bool(gateway.ask(gateway.SOCKETS, process, "show info")), RELOAD_SECONDS)


def gateway_down(node: str, states: Units) -> list[Finding]:
    found = []
    for process, name in gateway.UNITS.items():
        if (state := states.get(name)) and not state["starting"] and not (state["active"] and _answers(process)):
            event = "does not answer" if state["active"] else "is not running"
            found.append(finding("gateway_down", node, f"{name} {event}", "it passes requests on"))
    return found


def troubles(node: str) -> list[Finding]:
    states = units.read_watched()
    found = gateway_down(node, states) + overridden(node, states)
    for name in gateway.UNITS.values():
        if name in states and not states[name]["enabled"]:
            found.append(not_enabled(node, name, "Run `sparkrig up --tags gateway`."))
    for name, role in ROLE_BY_UNIT.items():
        if (state := states.get(name)) and not (state["active"] or state["starting"]):
            cure = f"Run `sparkrig up --tags {role}`. `journalctl -u {name}` there says why it ended."
            found.append(finding("service_down", node, f"{name} is not running", "it runs", cure=cure))
        elif state and not state["enabled"]:
            found.append({**not_enabled(node, name, f"Run `sparkrig up --tags {role}`."), "severity": "warning"})
    return found
