#!/usr/bin/python3
"""Stand-in for `ollama serve`, where the real one is too slow. It knows the model stand-in:1 and one answer."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

Reply = dict[str, Any]


class Ollama(BaseHTTPRequestHandler):
    store: Path

    def _answer(self, models: dict[str, Reply], request: Reply) -> Reply:
        """Raises KeyError for an unknown route or model."""
        route, name = f"{self.command} {self.path}", request.get("model", "")
        if route in ("GET /api/tags", "GET /api/ps"):
            return {"models": [{"name": stored, "size": 1, "size_vram": 0} for stored in models]}
        if route == "POST /api/pull":
            models[name] = {"stand-in:1": {"capabilities": ["completion"]}}[name]
        elif route == "POST /api/copy":
            models[request["destination"]] = models[request["source"]]
        elif route == "DELETE /api/delete":
            del models[name]
        elif route == "POST /api/create":
            parameters = f"num_ctx {request['parameters']['num_ctx']}"
            derived = {"details": {"parent_model": request["from"]}, "parameters": parameters}
            models[f"{name}:latest"] = models[request["from"]] | derived
        else:
            return {
                "POST /api/show": models[name if ":" in name else f"{name}:latest"],
                "POST /api/generate": {"done": True},
                "POST /v1/chat/completions": {"choices": [{"delta": {"content": "Paris, says a stand-in."}}]},
            }[route]
        return {"status": "success"}

    def do_POST(self) -> None:
        models = json.loads(before := self.store.read_text() if self.store.exists() else "{}")
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        try:
            status, reply = 200, self._answer(models, request)
        except KeyError as error:
            status, reply = 404, {"error": f"{error} not found"}
        if json.dumps(models) != before:
            self.store.write_text(json.dumps(models))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode() + b"\n")

    def do_GET(self) -> None:
        self.do_POST()

    def do_DELETE(self) -> None:
        self.do_POST()


def main() -> None:
    if sys.argv[1:] != ["serve"]:
        sys.exit(f"Error: unknown command {sys.argv[1:]}")
    address, _, port = os.environ["OLLAMA_HOST"].rpartition(":")
    Ollama.store = Path(os.environ["OLLAMA_MODELS"], "stand-in.json")
    HTTPServer((address, int(port)), Ollama).serve_forever()


if __name__ == "__main__":
    main()
