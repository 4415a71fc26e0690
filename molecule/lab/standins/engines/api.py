"""The stand-in engines' OpenAI server, which has one made-up answer.

It speaks HTTP as uvicorn does: version 1.1, with streams in chunks, so that a client can tell a cut from an end.
With `stand_in_seconds` in its body, a request for a stream gets an answer that takes so long.
"""

import contextlib
import json
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .moods import Engine

ANSWER = "A stand-in says Paris."
TOKEN_SECONDS = 0.5


class _Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # uvicorn closes a connection that is idle for so long.
    timeout = 5
    name: str
    abilities: set[str]
    engine: Engine
    is_ending: threading.Event
    # The connections whose answer has begun and not ended.
    streams: set[socket.socket]

    def log_message(self, *_: Any) -> None:
        pass

    def handle(self) -> None:
        """A client may hang up at any time."""
        try:
            with contextlib.suppress(ConnectionError):
                super().handle()
        finally:
            self.streams.discard(self.connection)

    def _send(self, status: int, content: Mapping[str, Any] | str = "") -> None:
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/plain" if isinstance(content, str) else "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _send_event(self, data: str) -> None:
        event = f"data: {data}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))

    def do_GET(self) -> None:
        known: dict[str, Any] = {"/health": "", "/v1/models": {"data": [{"id": self.name}]}}
        known["/stand-in/launch"] = {"argv": sys.argv, "environment": dict(os.environ)}
        known |= {"/metrics": self.engine.vllm_metrics()} if "metrics" in self.abilities else {}
        self._send(200 if self.path in known else 404, known.get(self.path, ""))

    def _tokens(self, seconds: float) -> Iterator[str]:
        yield from self.engine.tokens(ANSWER)
        for _ in range(int(seconds / TOKEN_SECONDS)):
            self.streams.add(self.connection)
            time.sleep(TOKEN_SECONDS)
            self.engine.wait_for_turn()
            yield " And so on."

    def _chat(self, body: Mapping[str, Any]) -> None:
        calls = {"tool_calls": body["tools"][:1]} if "tools" in body else {}
        if not body.get("stream"):
            self._send(200, {"choices": [{"message": {"content": "".join(self.engine.tokens(ANSWER)), **calls}}]})
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream; charset=utf-8")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for token in self._tokens(body.get("stand_in_seconds", 0)):
            self._send_event(json.dumps({"choices": [{"delta": {"content": token, **calls}}]}))
        self._send_event(json.dumps({"choices": [{"delta": {}, "finish_reason": "stop"}]}))
        self._send_event("[DONE]")
        self.wfile.write(b"0\r\n\r\n")
        self.streams.discard(self.connection)

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = {"/v1/embeddings": "embedding", "/v1/chat/completions": "tools" if "tools" in body else "chat"}
        if self.path == "/stand-in/mood":
            self.engine.take_mood(**body)
            self._send(200, {})
        elif body["model"] != self.name or asked.get(self.path) not in self.abilities:
            self._send(400, {"error": {"message": f"{self.name} offers {sorted(self.abilities)}"}})
        elif self.is_ending.is_set():
            self._send(503, {"error": {"message": "The server is shutting down."}})
        elif self.engine.mood == "refuse":
            self._send(503, {"error": {"message": "The request queue is full."}})
        elif self.path == "/v1/embeddings":
            self.engine.wait_for_turn()
            self._send(200, {"data": [{"embedding": [0.6, 0.8]}]})
        else:
            self._chat(body)


def serve(
    host: str,
    port: int,
    name: str,
    *abilities: str,
    workers: Sequence[socket.socket] = (),
    shutdown_timeout: float | None = None,
) -> None:
    """With vLLM's `shutdown_timeout`, SIGTERM gives running answers that long. It then cuts them, and exits with 0."""
    is_ending = threading.Event()
    streams: set[socket.socket] = set()
    members = {"name": name, "abilities": set(abilities), "engine": Engine(workers)}
    bound = type("Bound", (_Api,), members | {"is_ending": is_ending, "streams": streams})
    threading.Thread(target=ThreadingHTTPServer((host, port), bound).serve_forever, daemon=True).start()
    if shutdown_timeout is not None:
        signal.signal(signal.SIGTERM, lambda *_: is_ending.set())
    print("Application startup complete.", flush=True)
    # Python runs a signal's handler only when the main thread wakes, and the signal may go to another thread.
    while not is_ending.is_set():
        time.sleep(0.2)
    deadline = time.monotonic() + (shutdown_timeout or 0)
    while streams and time.monotonic() < deadline:
        time.sleep(0.1)
    print("Application shutdown complete.", flush=True)
    os._exit(0)
