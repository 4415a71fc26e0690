"""What the stand-in engines share: an OpenAI server with one made-up answer, and ranks that really connect.

LAB_FAULT in the environment makes one fail: crash, cpu (LM Studio), tcp (NCCL falls back) or slow (the link).
"""

import json
import os
import socket
import sys
import threading
import time
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FAULT = os.environ.get("LAB_FAULT", "")
ANSWER = "A stand-in says Paris."


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(f"ValueError: {complaint}")


def load(folder: str) -> None:
    require(Path(folder, "config.json").exists() and list(Path(folder).glob("*.safetensors")), f"no model in {folder}")
    require(not os.access(folder, os.W_OK), "the model can be written to")
    require(os.environ.get("HF_HUB_OFFLINE") == "1", "it would ask the Hub")
    print("Loading safetensors checkpoint shards:  50% Completed", flush=True)
    time.sleep(1)
    if FAULT == "crash":
        print("ValueError: No available memory for the cache blocks.", flush=True)
        # As a real one whose worker has died.
        time.sleep(3600)
    with Path.home().joinpath(".cache", "starts").open("a") as compiled:
        print("start", file=compiled)


def start_nccl() -> None:
    """Its log, if the container has a GPU."""
    require(Path("/sys/class/net", os.environ["NCCL_SOCKET_IFNAME"]).exists(), "Bootstrap : no socket interface found")
    if not Path("/usr/bin/nvidia-smi").exists():
        return
    devices = os.environ.get("NCCL_IB_HCA", "").lstrip("=").split(",")
    lines = ["NET/IB : No device found.", "Using network Socket"]
    if Path("/dev/infiniband").exists() and FAULT != "tcp":
        lines = [
            f"NET/IB : Using {' '.join(f'[{n}]{d}:1/RoCE' for n, d in enumerate(devices))} [RO]",
            "Using network IB",
        ]
    path = os.environ["NCCL_DEBUG_FILE"].replace("%h", socket.gethostname()).replace("%p", str(os.getpid()))
    Path(path).write_text("".join(f"stand-in:1:1 [0] NCCL INFO {line}\n" for line in lines))


def meet(head: str, port: int, rank: int, ranks: int) -> list[socket.socket]:
    """Like PyTorch's store, the head listens on every address."""
    if not rank:
        listener = socket.create_server(("", port))
        return [listener, *(listener.accept()[0] for _ in range(ranks - 1))]
    while True:
        try:
            return [socket.create_connection((head, port))]
        except OSError:
            time.sleep(0.2)


class _Api(BaseHTTPRequestHandler):
    name: str
    abilities: set[str]

    def log_message(self, *_: Any) -> None:
        pass

    def _send(self, status: int, content: Mapping[str, Any] | None, is_stream: bool = False) -> None:
        text = "" if content is None else json.dumps(content)
        self.send_response(status)
        self.end_headers()
        self.wfile.write((f"data: {text}\n\ndata: [DONE]\n\n" if is_stream else text).encode())

    def do_GET(self) -> None:
        launch = {"argv": sys.argv, "environment": dict(os.environ)}
        known = {"/health": None, "/v1/models": {"data": [{"id": self.name}]}, "/stand-in/launch": launch}
        self._send(200 if self.path in known else 404, known.get(self.path))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        asked = {"/v1/embeddings": "embedding", "/v1/chat/completions": "tools" if "tools" in body else "chat"}
        message: dict[str, Any] = {"content": ANSWER}
        if body["model"] != self.name or asked.get(self.path) not in self.abilities:
            self._send(400, {"error": {"message": f"{self.name} offers {sorted(self.abilities)}"}})
        elif self.path == "/v1/embeddings":
            self._send(200, {"data": [{"embedding": [0.6, 0.8]}]})
        else:
            message |= {"tool_calls": body["tools"][:1]} if "tools" in body else {}
            self._send(200, {"choices": [{"delta" if body.get("stream") else "message": message}]}, body.get("stream"))


def serve(host: str, port: int, name: str, *abilities: str) -> None:
    server = ThreadingHTTPServer((host, port), type("Bound", (_Api,), {"name": name, "abilities": set(abilities)}))
    print("Application startup complete.", flush=True)
    server.serve_forever()


def wait_for_ever() -> None:
    threading.Event().wait()
