"""Finds out which port each port is cabled to, before any has an address.

Every node announces its ports in raw Ethernet frames and notes what it hears. ARP would need no listener, but
DGX OS sets arp_ignore, and so answers none on a port without an address.
"""

import contextlib
import json
import select
import socket
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from .. import files
from ..detached import detach
from ..host.network import Interface, read_interfaces

# IEEE 802 keeps this type for local experiments.
ETHER_TYPE = 0x88B5
BROADCAST = b"\xff" * 6
INTERVAL = 0.2
REMEMBERED = files.RUNTIME / "survey.json"


class Survey(TypedDict):
    # The same on all nodes that took part.
    token: str
    node: str
    # For each port, the node and the port of every sender.
    heard: dict[str, list[list[str]]]
    links: dict[str, list[int]]


def _control(token: str) -> Path:
    return files.RUNTIME / f"{token}.socket"


def _link(interface: Interface) -> list[int]:
    return [interface["index"], interface["carrier_changes"]]


def _open(interface: str) -> socket.socket:
    port = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    port.bind((interface, ETHER_TYPE))
    return port


def sender_of(frame: bytes, token: str) -> list[str] | None:
    """Frames are padded on the wire, and another cluster may share the switch."""
    words = frame.rstrip(b"\0").decode(errors="replace").split("\n")
    return words[1:] if len(words) == 3 and words[0] == token else None


def _listen(survey: Survey, ports: Mapping[socket.socket, str], control: socket.socket, lifetime: int) -> None:
    end, due = time.monotonic() + lifetime, 0.0
    while (now := time.monotonic()) < end:
        if now >= due:
            due = now + INTERVAL
            for port, name in ports.items():
                frame = "\n".join((survey["token"], survey["node"], name)).encode()
                # A port that is switched off refuses.
                with contextlib.suppress(OSError):
                    port.sendto(frame, (name, ETHER_TYPE, 0, 0, BROADCAST))
        for ready in select.select([control, *ports], [], [], INTERVAL)[0]:
            if ready is control:
                control.accept()[0].sendall(json.dumps(survey).encode())
                return
            with contextlib.suppress(OSError):
                sender, heard = sender_of(ready.recv(1500), survey["token"]), survey["heard"][ports[ready]]
                if sender and sender not in heard:
                    heard.append(sender)


def start(node: str, interfaces: Sequence[str], token: str, lifetime: int) -> None:
    """Leave a process announcing and listening until `finish`, or for `lifetime` seconds at most."""
    live = read_interfaces()
    links = {name: _link(live[name]) for name in interfaces}
    survey = Survey(token=token, node=node, heard={name: [] for name in interfaces}, links=links)
    ports = {_open(name): name for name in interfaces}
    files.make_folder(files.RUNTIME, 0o700)
    control = socket.socket(socket.AF_UNIX)
    control.bind(str(_control(token)))
    control.listen()
    detach(lambda: _listen(survey, ports, control, lifetime))
    # The last node to start must have heard the others before the first is told to finish.
    time.sleep(3 * INTERVAL)


def finish(token: str, *, remember: bool) -> Survey | None:
    try:
        with socket.socket(socket.AF_UNIX) as control:
            control.settimeout(10)
            control.connect(str(_control(token)))
            survey: Survey = json.load(control.makefile())
    except (OSError, ValueError):
        return None
    finally:
        _control(token).unlink(missing_ok=True)
    if remember:
        files.write_atomically(REMEMBERED, json.dumps(survey))
    return survey


def remembered(interfaces: Mapping[str, Interface]) -> Survey | None:
    """The last survey, unless the node has rebooted or a cable has been touched since."""
    survey: Survey | None = json.loads(files.read_text(REMEMBERED) or "null")
    now = {name: _link(interface) for name, interface in interfaces.items()}
    return survey if survey and survey["links"].items() <= now.items() else None
