"""Copies files from a peer's offer.

Each file comes in ranges that are spread over all rails, and is hashed in order while later ranges arrive.
"""

import http.client
import os
import queue
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..findings import Finding, finding
from ..job_progress import Progress
from . import proofs, store
from .offer import Route
from .store import Item

RANGE_BYTES = 4 * 2**20
RANGES_AHEAD = 4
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


class _Copier:
    def __init__(self, peer: Peer, files_at_once: int) -> None:
        self._peer = peer
        per_rail = -(-files_at_once * 2 // len(peer.routes))
        # Taken from the front and put back at the end, so the rails take turns.
        self._idle: queue.SimpleQueue[http.client.HTTPConnection] = queue.SimpleQueue()
        for route in list(peer.routes) * per_rail:
            self._idle.put(peer.connection(route))
        self._fetchers = ThreadPoolExecutor(self._idle.qsize())

    def close(self) -> None:
        self._fetchers.shutdown()
        while not self._idle.empty():
            self._idle.get().close()

    @contextmanager
    def _connection(self) -> Iterator[http.client.HTTPConnection]:
        connection = self._idle.get()
        try:
            yield connection
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise OSError(f"{connection.host}:{connection.port}: {error}") from error
        finally:
            self._idle.put(connection)

    def _fetch(self, item: Item, descriptor: int, start: int, buffer: memoryview) -> memoryview:
        part = buffer[: item["size"] - start]
        with self._connection() as connection:
            span = f"bytes={start}-{start + len(part) - 1}"
            if self._peer.get(connection, f"/files/{item['digest']}", Range=span).readinto(part) != len(part):
                raise OSError("the answer ended early")
        written = 0
        while written < len(part):
            written += os.pwrite(descriptor, part[written:], start + written)
        return part

    def _receive(self, item: Item, descriptor: int, start: int, hasher: Any) -> None:
        buffers = [memoryview(bytearray(min(RANGE_BYTES, item["size"]))) for _ in range(RANGES_AHEAD)]
        coming: deque[Future[memoryview]] = deque()
        try:
            for number, offset in enumerate(range(start, item["size"], RANGE_BYTES)):
                if len(coming) == RANGES_AHEAD:
                    hasher.update(coming.popleft().result())
                coming.append(
                    self._fetchers.submit(self._fetch, item, descriptor, offset, buffers[number % RANGES_AHEAD])
                )
            while coming:
                hasher.update(coming.popleft().result())
        finally:
            # None may write once the file is closed.
            for future in coming:
                _ = future.cancel() or future.exception()

    def copy(self, item: Item) -> None:
        if proofs.is_proven(Path(item["target"]), item["digest"]):
            return
        with os.fdopen(store.open_partial(item), "rb", buffering=0) as stream:
            # Ranges land out of order, so there may be holes near the end of what an earlier copy left.
            sound = max(0, min(os.fstat(stream.fileno()).st_size, item["size"]) - RANGE_BYTES * RANGES_AHEAD)
            for start in dict.fromkeys((sound, 0)):
                os.ftruncate(stream.fileno(), start)
                hasher = proofs.hasher(len(item["digest"]), item["size"])
                stream.seek(0)
                while block := stream.read(RANGE_BYTES):
                    hasher.update(block)
                self._receive(item, stream.fileno(), start, hasher)
                if hasher.hexdigest() == item["digest"]:
                    store.give_name(item, stream.fileno())
                    return
        store.partial_of(item).unlink()
        raise WrongHashError("what arrived has another hash")


def copy_all(node: str, peer: Peer, items: Sequence[Item], progress: Progress) -> list[Finding]:
    total = sum(item["size"] for item in items)
    progress.begin(f"copying from {peer.name}", total, lambda: sum(map(store.bytes_present, items)))
    # A file's hash takes one core.
    files_at_once = min(8, max(2, os.cpu_count() or 1))
    copier = _Copier(peer, files_at_once)
    found: list[Finding] = []

    def attempt(item: Item) -> None:
        try:
            if not found:
                copier.copy(item)
        except (OSError, WrongHashError) as error:
            damaged = f"Run `sparkrig models verify`, which finds and replaces a damaged file on {peer.name}."
            cure = damaged if isinstance(error, WrongHashError) else ""
            measured = f"{Path(item['target']).name} from {peer.name}: {error}"
            found.append(finding("copy_failed", node, measured, "the whole file", cure=cure))

    try:
        with ThreadPoolExecutor(files_at_once) as pool:
            list(pool.map(attempt, sorted(items, key=lambda item: -item["size"])))
    finally:
        copier.close()
    return found[:1]
