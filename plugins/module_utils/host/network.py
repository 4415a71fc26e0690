"""Interfaces, routes and sockets."""

import json
import re
from pathlib import Path
from typing import Any, TypedDict

from .. import files
from ..command import run
from . import units

INTERFACES = Path("/sys/class/net")


class Interface(TypedDict):
    # IPv4, each with its prefix length.
    addresses: list[str]
    mtu: int
    enabled: bool
    carrier: bool
    # Hotplug makes the interface anew, with a new index and its count of changes at zero.
    index: int
    carrier_changes: int
    master: str


class Route(TypedDict):
    destination: str
    interface: str


class Socket(TypedDict):
    address: str
    port: int
    program: str
    unit: str


class Network(TypedDict):
    interfaces: dict[str, Interface]
    routes: list[Route]
    listeners: list[Socket]
    # The programs that hold a connection, by local address.
    users: dict[str, list[str]]
    # Where the SSH login that runs this code arrived, whatever name was used to get there.
    ssh_address: str
    # A permanent MAC address, by which the node is known whatever its name. Empty if it has none.
    machine: str


def _ip(*words: str) -> list[dict[str, Any]]:
    outcome = run("ip", "-json", *words)
    if not outcome.ok:
        raise OSError(f"ip {' '.join(words)} failed: {outcome.complaint}")
    return list(json.loads(outcome.stdout or "[]"))


def read_interfaces() -> dict[str, Interface]:
    return {
        link["ifname"]: Interface(
            addresses=[f"{a['local']}/{a['prefixlen']}" for a in link["addr_info"] if a["family"] == "inet"],
            mtu=link["mtu"],
            enabled="UP" in link["flags"],
            carrier="LOWER_UP" in link["flags"],
            index=link["ifindex"],
            carrier_changes=files.read_number(INTERFACES / link["ifname"] / "carrier_changes") or 0,
            master=link.get("master", ""),
        )
        for link in _ip("address")
        if link["ifname"] != "lo"
    }


def _read_routes() -> list[Route]:
    # VPNs keep their routes in tables of their own.
    routes = [
        route for route in _ip("-4", "route", "show", "table", "all") if route.get("type", "unicast") == "unicast"
    ]
    routes.sort(key=lambda route: ("table" in route, route.get("metric", 0)))
    return [Route(destination=route["dst"], interface=route["dev"]) for route in routes if "dev" in route]


def parse_sockets(text: str) -> list[Socket]:
    """Read `ss` output that has no State column."""
    sockets = []
    for columns in (line.split(maxsplit=4) for line in text.splitlines()):
        address, _, port = columns[2].rpartition(":")
        holder = re.search(r'"([^"]*)",pid=(\d+)', columns[-1])
        sockets.append(
            Socket(
                address=address.partition("%")[0].strip("[]").removeprefix("::ffff:"),
                port=int(port),
                program=holder[1] if holder else "an unknown program",
                unit=units.of_process(holder[2]) if holder else "",
            )
        )
    return sockets


def _sockets(state: str, *conditions: str) -> list[Socket]:
    outcome = run("ss", "--no-header", "--tcp", "--numeric", "--processes", "state", state, *conditions)
    if not outcome.ok:
        raise OSError(f"ss failed: {outcome.complaint}")
    return parse_sockets(outcome.stdout)


def read_listeners() -> list[Socket]:
    return _sockets("listening")


def read_connections_to(address: str) -> list[Socket]:
    return _sockets("established", "dst", address)


def describe_holder(socket: Socket) -> str:
    return f"{socket['program']} ({socket['unit']})" if socket["unit"] else socket["program"]


def _ssh_address() -> str:
    """sudo drops SSH_CONNECTION, but an ancestor still has it."""
    process = Path("/proc/self")
    while parent := re.search(r"^PPid:\s+(\d+)", files.read_text(process / "status"), re.MULTILINE):
        if match := re.search(r"(?:^|\0)SSH_CONNECTION=\S+ \d+ (\S+)", files.read_text(process / "environ")):
            return match[1].removeprefix("::ffff:")
        process = Path("/proc", parent[1])
    return ""


def _is_built_in(name: str) -> bool:
    """The ConnectX-7 is gone while its cable is out, and a USB adapter may be moved to another machine."""
    device = (INTERFACES / name / "device").resolve()
    is_usb = any(part.startswith("usb") for part in device.parts)
    return device.is_dir() and not is_usb and (device / "driver").resolve().name != "mlx5_core"


def _machine(routes: list[Route]) -> str:
    """NetworkManager may give a port a random address, and `ip` then shows the permanent one beside it."""
    macs = {link["ifname"]: link.get("permaddr") or link.get("address", "") for link in _ip("link")}
    # Ethernet comes before Wi-Fi, which may be switched off in the firmware.
    built_in = sorted(filter(_is_built_in, macs), key=lambda name: (name.startswith("wl"), macs[name]))
    routed = [route["interface"] for route in routes if route["destination"] == "default"]
    return str(next((macs[name] for name in (*built_in, *routed) if macs.get(name)), ""))


def read() -> Network:
    routes = _read_routes()
    users: dict[str, set[str]] = {}
    for socket in _sockets("established"):
        users.setdefault(socket["address"], set()).add(describe_holder(socket))
    return Network(
        interfaces=read_interfaces(),
        routes=routes,
        listeners=read_listeners(),
        users={address: sorted(programs) for address, programs in users.items()},
        ssh_address=_ssh_address(),
        machine=_machine(routes),
    )
