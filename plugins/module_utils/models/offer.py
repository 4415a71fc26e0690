"""Serves chosen files and images to one peer over HTTP, for as long as a copy takes."""

import hmac
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any, TypedDict

from ..findings import FindingError, finding
from ..job_progress import Progress


class Route(TypedDict):
    """One rail between two nodes."""

    sender: str
    receiver: str


@dataclass
class Offer:
    routes: Sequence[Route]
    port: int
    secret: str = field(repr=False)
    # Paths by digest, and Docker's names by content.
    files: Mapping[str, str] = field(default_factory=dict)
    images: Mapping[str, str] = field(default_factory=dict)
    # It ends by itself after this long without a request, in case the controller is gone.
    idle_seconds: float = 120
    answering: set[int] = field(default_factory=set)
    last_request: float = field(default_factory=time.monotonic)

    def is_idle(self) -> bool:
        return not self.answering and time.monotonic() - self.last_request > self.idle_seconds


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, offer: Offer, route: Route) -> None:
        self.offer, self.route = offer, route
        super().__init__((route["sender"], offer.port), _Handler)

    def server_bind(self) -> None:
        # HTTPServer would look its own name up, which takes long with no DNS.
        TCPServer.server_bind(self)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return bool(client_address[0] == self.route["receiver"])


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # Docker may read an image's layers for a long time before it takes more.
    timeout = 1800

    def log_message(self, *_: Any) -> None:
        pass

    def _begin(self, status: int, headers: Mapping[str, object]) -> None:
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send_file(self, path: Path) -> None:
        with path.open("rb") as stream:
            size = path.stat().st_size
            span = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
            start, end = (int(span[1]), min(int(span[2] or size), size - 1)) if span else (0, size - 1)
            if span and start > end:
                self._begin(416, {"Content-Length": 0, "Content-Range": f"bytes */{size}"})
                return
            part = {"Content-Range": f"bytes {start}-{end}/{size}"} if span else {}
            self._begin(206 if span else 200, {"Content-Length": end + 1 - start, **part})
            if size and self.connection.sendfile(stream, start, end + 1 - start) != end + 1 - start:
                self.close_connection = True

    def _send_image(self, name: str) -> None:
        self._begin(200, {"Connection": "close"})
        with subprocess.Popen(["docker", "save", "--", name], stdout=subprocess.PIPE) as saving:
            assert saving.stdout
            shutil.copyfileobj(saving.stdout, self.wfile, 2**20)

    def do_GET(self) -> None:
        offer = self.server.offer
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), f"Bearer {offer.secret}".encode()):
            self.send_error(403)
            return
        offer.answering.add(id(self))
        try:
            kind, _, name = self.path.lstrip("/").partition("/")
            if kind == "files" and name in offer.files and Path(offer.files[name]).is_file():
                self._send_file(Path(offer.files[name]))
            elif kind == "images" and name in offer.images:
                self._send_image(offer.images[name])
            else:
                self.send_error(404)
        except ConnectionError:
            self.close_connection = True
        finally:
            offer.last_request = time.monotonic()
            offer.answering.discard(id(self))


def serve(node: str, offer: Offer, progress: Progress) -> None:
    servers: list[_Server] = []
    try:
        for route in offer.routes:
            try:
                servers.append(_Server(offer, route))
            except OSError as error:
                measured = f"{route['sender']}:{offer.port}: {error.strerror}"
                cure = "If the port is taken, change models_port. If the address is missing, run the tag `fabric`."
                raise FindingError(finding("copy_failed", node, measured, "it can listen there", cure=cure)) from None
            threading.Thread(target=servers[-1].serve_forever, args=(0.1,), daemon=True).start()
        progress.ready()
        while not offer.is_idle():
            time.sleep(0.1)
    finally:
        for server in servers:
            server.shutdown()
            server.server_close()
