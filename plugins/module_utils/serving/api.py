"""JSON over HTTP to an engine or to Docker on this node. http.client is used because it ignores proxy settings."""

import http.client
import json
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any


class ApiError(Exception):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


def _message(body: bytes) -> str:
    try:
        reply = json.loads(body)
        error = reply["error"] if "error" in reply else reply["message"]
        return " ".join(str(error["message"] if isinstance(error, dict) else error).split())
    except (ValueError, KeyError, TypeError):
        return body.decode(errors="replace")[:300]


@dataclass(frozen=True)
class Api:
    # Or the path of a socket.
    port: int | str
    # The longest silence, not the longest call. None is no limit.
    timeout: float | None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    address: str = "127.0.0.1"

    @contextmanager
    def _response(self, method: str, path: str, body: Any) -> Iterator[http.client.HTTPResponse]:
        port = self.port if isinstance(self.port, int) else None
        connection = http.client.HTTPConnection(self.address, port, timeout=self.timeout, blocksize=2**20)
        try:
            if port is None:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.settimeout(self.timeout)
                connection.sock.connect(str(self.port))
            if isinstance(body, Mapping):
                connection.request(method, path, json.dumps(body), {"Content-Type": "application/json", **self.headers})
            else:
                connection.request(method, path, body, self.headers)
            response = connection.getresponse()
            if response.status >= 400:
                raise ApiError(f"HTTP {response.status}: {_message(response.read())}", response.status)
            yield response
        except TimeoutError:
            raise ApiError(f"no reply to {path}{f' within {self.timeout:g} s' if self.timeout else ''}") from None
        except (OSError, http.client.HTTPException, ValueError) as error:
            raise ApiError(f"{path}: {error}") from error
        finally:
            connection.close()

    def call(self, method: str, path: str, body: Mapping[str, Any] | IO[bytes] | None = None) -> dict[str, Any]:
        with self._response(method, path, body) as response:
            return dict(json.loads(response.read() or b"{}") or {})

    def text(self, path: str) -> str:
        with self._response("GET", path, None) as response:
            return response.read().decode(errors="replace")

    def stream(self, path: str, body: Mapping[str, Any] | None) -> Iterator[dict[str, Any]]:
        """JSON lines or server-sent events. Errors arrive inside the stream, after a status of 200."""
        with self._response("POST", path, body) as response:
            is_open = "text/event-stream" in response.getheader("Content-Type", "")
            for line in (line.removeprefix(b"data:").strip() for line in response):
                if line == b"[DONE]":
                    is_open = False
                elif line.startswith(b"{"):
                    event = json.loads(line)
                    if "error" in event:
                        raise ApiError(_message(line))
                    yield event
            if is_open:
                raise ApiError(f"the answer to {path} broke off")

    def follow(self, path: str, body: Mapping[str, Any]) -> None:
        """Read a stream of progress lines to its end."""
        status = "the start"
        for event in self.stream(path, body):
            status = event.get("status", status)
        if status != "success":
            raise ApiError(f"{path} ended before it was done, at {status!r}")
