"""Whether the peers can be reached on a rail as engines will reach them: on any port, with full-size frames."""

import json
import select
import socket
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ..command import run
from ..detached import detach
from ..findings import Finding, finding
from ..host import network
from ..waiting import wait_until
from .netplan import ETHERNET_MTU

SECONDS = 4
IP_AND_ICMP_HEADERS = 28


@dataclass(frozen=True)
class Route:
    interface: str
    address: str
    peer: str
    peer_interface: str
    peer_address: str


def _answer(listeners: Sequence[socket.socket], knocks: int, lifetime: int) -> None:
    end = time.monotonic() + lifetime
    while knocks > 0 and (left := end - time.monotonic()) > 0:
        for listener in select.select(listeners, [], [], left)[0]:
            listener.accept()[0].close()
            knocks -= 1


def listen(node: str, routes: Sequence[Mapping[str, str]], lifetime: int) -> dict[str, Any]:
    """Like NCCL and Gloo, on whatever port the kernel hands out, until every peer has knocked."""
    listeners = []
    for address, interface in {route["address"]: route["interface"] for route in routes}.items():
        try:
            listeners.append(socket.create_server((address, 0)))
        except OSError as error:
            gone = finding("rail_address_missing", node, str(error.strerror), address, rail=interface)
            return {"findings": [gone]}
    detach(lambda: _answer(listeners, len(routes), lifetime))
    return {"ports": dict(listener.getsockname() for listener in listeners)}


def _knock(route: Route, port: int) -> str:
    """What went wrong, if anything."""
    try:
        socket.create_connection((route.peer_address, port), SECONDS, (route.address, 0)).close()
    except OSError as error:
        return error.strerror or f"no answer within {SECONDS} s"
    return ""


def _is_neighbour(route: Route) -> bool:
    listed = run("ip", "-json", "neighbour", "show", "to", route.peer_address, "dev", route.interface).stdout
    return any("lladdr" in entry for entry in json.loads(listed or "[]"))


def _blame(node: str, route: Route, port: int, complaint: str) -> Finding:
    """Firewalls let ARP through, so a peer that answers only that is behind one."""
    measured = f"TCP from {node} to {route.peer} at {route.peer_address}:{port}: {complaint}"
    expected = "peers reach each other on every port"
    run("ip", "neighbour", "flush", "to", route.peer_address, "dev", route.interface)
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.bind((route.address, 0))
            probe.sendto(b"", (route.peer_address, port))
        except PermissionError:
            rule = f"allow out on {route.interface} to {route.peer_address}"
            cure = f"Let it out on {node}. With ufw: `sudo ufw {rule}`."
            return finding("firewall_blocks", node, measured, expected, rail=route.interface, cure=cure)
        except OSError:
            pass
    if wait_until(lambda: _is_neighbour(route), SECONDS, interval=0.3):
        rule = f"allow in on {route.peer_interface} from {route.address}"
        cure = f"Let {node} in on {route.peer}. With ufw: `sudo ufw {rule}`. For others, see `sudo nft list ruleset`."
        return finding("firewall_blocks", route.peer, measured, expected, rail=route.peer_interface, cure=cure)
    expected = f"it leads to {route.peer_interface} of {route.peer}"
    return finding("rail_unreachable", node, f"{measured}, and no answer to ARP", expected, rail=route.interface)


def _frames(node: str, route: Route, mtu: int) -> list[Finding]:
    def ping(size: int) -> bool:
        options = ("-M", "do", "-s", str(size - IP_AND_ICMP_HEADERS), "-c", "1", "-w", str(SECONDS))
        return run("ping", "-n", *options, "-I", route.address, route.peer_address).ok

    if mtu <= ETHERNET_MTU or ping(mtu):
        return []
    expected = f"frames of {mtu} bytes arrive"
    if ping(ETHERNET_MTU):
        measured = f"frames of {ETHERNET_MTU} bytes reach {route.peer}, and those of {mtu} do not"
        return [finding("mtu_not_carried", node, measured, expected, rail=route.interface)]
    measured = f"{route.peer} answers no ping, so full-size frames were not tried"
    cure = "Install iputils-ping, and let ICMP through on the rail."
    return [finding("not_checked", node, measured, expected, rail=route.interface, cure=cure)]


def check(node: str, routes: Sequence[Mapping[str, str]], ports: Mapping[str, int]) -> dict[str, list[Finding]]:
    interfaces = network.read_interfaces()

    def one(route: Route) -> list[Finding]:
        port = ports[route.peer_address]
        if route.interface not in interfaces:
            return [finding("rail_unreachable", node, "the interface is gone", "it is up", rail=route.interface)]
        found = [_blame(node, route, port, complaint)] if (complaint := _knock(route, port)) else []
        # A firewall can be waived, and the frames still matter then.
        if all(fault["name"] == "firewall_blocks" for fault in found):
            found += _frames(node, route, interfaces[route.interface]["mtu"])
        return found

    with ThreadPoolExecutor(32) as pool:
        return {"findings": [found for some in pool.map(one, (Route(**r) for r in routes)) for found in some]}
