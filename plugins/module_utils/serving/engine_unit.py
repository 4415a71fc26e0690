"""A deployment's systemd unit on this node."""

from ..host import network, units

PREFIX = units.DEPLOYMENT_PREFIX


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
