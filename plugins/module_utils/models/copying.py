"""Copies files from a peer's offer, several at once, and hashes each as it arrives."""

import http.client
import os
import socket
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..findings import Finding, finding
from ..job_progress import Progress
from . import proofs, store
from .offer import Route
from .store import Item

FILES_AT_ONCE = 8
RANGE_BYTES = 16 * 2**20
# Small enough to stay in the core's cache from the socket, through the hash, to the file.
BLOCK_BYTES = 256 * 2**10
# What the kernel takes in for a file while it is hashed and written.
BUFFER_BYTES = 4 * 2**20
# As SO_RCVBUF, but root is not held to net.core.rmem_max. Python has no name for it.
SO_RCVBUFFORCE = 33
SILENCE_SECONDS = 60


class WrongHashError(Exception):
    pass


@dataclass(frozen=True)
class Peer:
    name: str
    routes: Sequence[Route]
    port: int
    secret: str = field(repr=False)

    def connection(self, route: Route, timeout: float = SILENCE_SECONDS) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(route["sender"], self.port, timeout, source_address=(route["receiver"], 0))

    def get(self, connection: http.client.HTTPConnection, path: str, **headers: str) -> http.client.HTTPResponse:
        connection.request("GET", path, headers={"Authorization": f"Bearer {self.secret}", **headers})
        response = connection.getresponse()
        if response.status != (206 if headers else 200):
            raise OSError(f"HTTP {response.status} {response.reason}")
        return response


def _blocks(peer: Peer, item: Item, start: int, first_rail: int) -> Iterator[memoryview]:
    """The file from `start` on. Its ranges take the rails in turn, and each block lasts until the next is read."""
    buffer = memoryview(bytearray(BLOCK_BYTES))
    with ExitStack() as stack:
        rails = [stack.enter_context(closing(peer.connection(route))) for route in peer.routes]
        for turn, offset in enumerate(range(start, item["size"], RANGE_BYTES), first_rail):
            rail, left = rails[turn % len(rails)], min(RANGE_BYTES, item["size"] - offset)
            try:
                response = peer.get(rail, f"/files/{item['digest']}", Range=f"bytes={offset}-{offset + left - 1}")
                with suppress(OSError):
                    rail.sock.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
                while left:
                    if not (count := response.readinto(buffer[:left])):
                        raise OSError("the answer ended early")
                    left -= count
                    yield buffer[:count]
            except (OSError, http.client.HTTPException) as error:
                raise OSError(f"{rail.host}:{rail.port}: {error}") from error


def _copy(peer: Peer, item: Item, first_rail: int) -> None:
    if store.matches(Path(item["target"]), item):
        return
    with os.fdopen(store.open_partial(item), "r+b") as stream:
        # What an earlier copy left may itself be damaged.
        for start in dict.fromkeys((min(os.fstat(stream.fileno()).st_size, item["size"]), 0)):
            stream.truncate(start)
            store.reserve(item, stream.fileno())
            stream.seek(0)
            hasher = proofs.hasher(len(item["digest"]), item["size"])
            while kept := stream.read(BLOCK_BYTES):
                hasher.update(kept)
            for block in _blocks(peer, item, start, first_rail):
                hasher.update(block)
                stream.write(block)
            stream.flush()
            if hasher.hexdigest() == item["digest"]:
                store.give_name(item, stream.fileno())
                return
    store.partial_of(item).unlink()
    raise WrongHashError("what arrived has another hash")


def copy_all(node: str, peer: Peer, items: Sequence[Item], progress: Progress) -> list[Finding]:
    total = sum(item["size"] for item in items)
    progress.begin(f"copying from {peer.name}", total, lambda: sum(map(store.bytes_present, items)))
    found: list[Finding] = []

    def attempt(item: Item, number: int) -> None:
        try:
            if not found:
                _copy(peer, item, first_rail=number)
        except (OSError, WrongHashError) as error:
            damaged = f"Run `sparkrig models verify`, which finds and replaces a damaged file on {peer.name}."
            cure = damaged if isinstance(error, WrongHashError) else ""
            measured = f"{Path(item['target']).name} from {peer.name}: {error}"
            found.append(finding("copy_failed", node, measured, "the whole file", cure=cure))

    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        list(pool.map(attempt, sorted(items, key=lambda item: -item["size"]), range(len(items))))
    return found[:1]
