"""Harm to what surrounds a deployment: Docker, the disk, the stored files and the gateway."""

import contextlib
import json
import resource
import shlex
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from urllib.parse import urlsplit

from .faults import SPLIT, Rig
from .scenarios import B

HOME = "/var/lib/sparkrig"
RECORDS = f"{HOME}/records"
KEYS_MAP = "/etc/sparkrig/gateway/keys.map"
RELAY_PORT = 4001
_DISK = "/run/lab-disk"
# A tmpfs takes memory only for what is in it.
_ROOMY = "size=500g"
# The stores of weights are too large to move, so they stay where they are.
_SMALL_ENTRIES = "-mindepth 1 -maxdepth 1 ! -name models ! -name ollama"


def docker_stopped(rig: Rig, node: str) -> AbstractContextManager[None]:
    """Its socket is stopped too, or the next call would start it again."""
    return rig.meanwhile(node, "systemctl stop docker.socket docker", "systemctl start docker.socket docker")


def relay_blocked(rig: Rig) -> AbstractContextManager[None]:
    chain = f"chain input {{ type filter hook input priority -20; tcp dport {RELAY_PORT} drop; }};"
    return rig.meanwhile(B, shlex.join(["nft", f"table inet lab {{ {chain} }}"]), "nft delete table inet lab")


def own_disk(rig: Rig, node: str) -> AbstractContextManager[None]:
    """Meanwhile sparkrig's folder is on a file system of its own, which `disk_full` can fill."""
    move_in = f"""set -e
        mkdir -p {_DISK}
        mount -t tmpfs -o {_ROOMY},mode=755 lab-disk {_DISK}
        mount --make-private {_DISK}
        find {HOME} {_SMALL_ENTRIES} -exec cp -at {_DISK} {{}} +
        for store in models ollama; do
            if [ -d {HOME}/$store ]; then mount --mkdir --bind --make-private {HOME}/$store {_DISK}/$store; fi
        done
        mount --rbind {_DISK} {HOME}"""
    move_out = f"""set -e
        umount --lazy {HOME}
        find {HOME} {_SMALL_ENTRIES} -exec rm -r {{}} +
        find {_DISK} {_SMALL_ENTRIES} -exec cp -at {HOME} {{}} +
        umount --lazy {_DISK}"""
    return rig.meanwhile(node, move_in, move_out)


def disk_full(rig: Rig, node: str) -> AbstractContextManager[None]:
    """It needs `own_disk`. The filler goes on writing, as a runaway log would, so that freed room is taken again."""
    fill = f"""set -e
        mount -o remount,size=$(( $(df --output=used {_DISK} | tail -1) + 1024 ))k {_DISK}
        ! cat /dev/zero > {_DISK}/filler
        systemd-run -G --unit=lab-filler sh -c 'while sleep 0.2; do cat /dev/zero >> {_DISK}/filler 2>&-; done'"""
    free = f"systemctl stop lab-filler && rm {_DISK}/filler && mount -o remount,{_ROOMY} {_DISK}"
    return rig.meanwhile(node, fill, free)


def shard_of(rig: Rig, node: str) -> str:
    """Return the path, on the node, of weights that the split's running rank has loaded."""
    host = rig.hosts[node]
    mounts = json.loads(host.check_output(f"docker inspect sparkrig-deployment-{SPLIT}"))[0]["Mounts"]
    folder = next(mount["Source"] for mount in mounts if mount["Destination"] == f"/models/{SPLIT}")
    return str(host.check_output("find %s -name '*.safetensors' -print -quit", folder))


def zero_part_of(rig: Rig, node: str, path: str) -> None:
    rig.hosts[node].check_output("dd if=/dev/zero of=%s bs=100K seek=1 count=1 conv=notrunc", path)


def empty(rig: Rig, node: str, pattern: str) -> None:
    """Leave the files with no content, as a power cut can."""
    rig.hosts[node].check_output(f"truncate --no-create --size=0 $(ls {pattern})")


def kill_haproxy(rig: Rig, node: str) -> None:
    """Kill each process of the gateway, or of the relay."""
    rig.hosts[node].check_output("pkill -KILL -x haproxy")


@contextmanager
def idle_connections(url: str, count: int = 1000) -> Iterator[None]:
    """Every other one sends the start of a request, and no more."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    place = urlsplit(url)
    with contextlib.ExitStack() as opened:
        connections = [opened.enter_context(socket.socket()) for _ in range(count)]
        for connection in connections:
            connection.setblocking(False)
            connection.connect_ex((place.hostname, place.port))
        for connection in connections[::2]:
            # The gateway may have refused it, or not yet taken it.
            with contextlib.suppress(OSError):
                connection.send(b"POST /v1/chat/completions HTTP/1.1\r\nHost: lab\r\n")
        yield
