"""A deployment's systemd unit on this node."""

from ..findings import FindingError, finding
from ..host import network, units
from ..waiting import wait_until

PREFIX = units.DEPLOYMENT_PREFIX
START_SECONDS = 120


def name_of(deployment: str) -> str:
    return f"{PREFIX}{deployment}.service"


def deployment_of(unit: str) -> str:
    return unit.removeprefix(PREFIX).removesuffix(".service")


def installed_deployments() -> list[str]:
    return [deployment_of(path.name) for path in units.FOLDER.glob(name_of("*"))]


def log_hint(deployment: str) -> str:
    return f"See `sparkrig logs {deployment}`."


def is_listening(deployment: str, port: int) -> bool:
    """Whether the port is this deployment's: another engine there would answer just as readily."""
    return any(s["port"] == port and s["unit"] == name_of(deployment) for s in network.read_listeners())


def wait_for_port(node: str, deployment: str, port: int) -> None:
    name = name_of(deployment)

    def settled() -> bool:
        if is_listening(deployment, port):
            return True
        unit = units.read(name)[name]
        return not (unit["active"] or unit["starting"])

    wait_until(settled, START_SECONDS, interval=0.2)
    if not is_listening(deployment, port):
        measured = units.log_tail(name) or "no log"
        expected = f"{name} listens on port {port}"
        raise FindingError(finding("engine_not_running", node, measured, expected, cure=log_hint(deployment)))
