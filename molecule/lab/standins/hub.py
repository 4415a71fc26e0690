#!/usr/bin/python3
"""Stand-in for Hugging Face. It offers the folders ROOT/OWNER/NAME/COMMIT, and refuses as the Hub does.

Usage: hub.py ROOT ADDRESS PORT

In a repository, the file `main` names its commit, and a file `gated` makes it so. In ROOT:
  bytes-per-second   throttles weights
  stop-after         drops every connection once this many bytes of weights have been served
  branches-only      lists no commit's files, as some mirrors do
  corrupt            serves weights with one byte changed
  served             is written: the bytes of weights sent, a line for each piece
"""

import hashlib
import json
import re
import sys
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "hf_labMayReadGatedModels"
OTHER_TOKEN = "hf_labHasAcceptedNoLicence"
PAGE = 3
WEIGHTS = (".safetensors", ".gguf", ".bin", ".pth")
_ROUTE = re.compile(r"/(?:api/models/)?([^/]+/[^/]+)/(revision|tree|resolve)/([^/]+)(?:/(.+))?")


@cache
def _entry(folder: Path, path: Path) -> dict[str, Any]:
    content = path.read_bytes()
    oid = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    large = (
        {"lfs": {"oid": hashlib.sha256(content).hexdigest(), "size": len(content)}} if path.suffix in WEIGHTS else {}
    )
    return {"type": "file", "oid": oid, "size": len(content), "path": str(path.relative_to(folder)), **large}


def served_bytes(root: Path) -> int:
    return sum(map(int, (root / "served").read_text().split())) if (root / "served").exists() else 0


class Hub(BaseHTTPRequestHandler):
    root: Path

    def log_message(self, *_: Any) -> None:
        pass

    def _answer(self, status: int, content: bytes = b"", headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(content))} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _refuse(self, status: int, code: str, message: str) -> None:
        self._answer(
            status, json.dumps({"error": message}).encode(), {"X-Error-Code": code, "X-Error-Message": message}
        )

    def _setting(self, name: str) -> int:
        return int((self.root / name).read_text()) if (self.root / name).exists() else 0

    def _send_weights(self, path: Path) -> None:
        """As the Hub's content network, which takes no token."""
        if "Authorization" in self.headers:
            self._refuse(400, "", "Only one auth mechanism allowed")
            return
        size, span = path.stat().st_size, re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        start, end = (int(span[1]), int(span[2] or size - 1)) if span else (0, size - 1)
        part = {"Content-Range": f"bytes {start}-{end}/{size}"} if span else {}
        self._answer(206 if span else 200, headers={"Content-Length": str(end + 1 - start), **part})
        with path.open("rb") as stream:
            stream.seek(start)
            while piece := stream.read(min(2**20, end + 1 - stream.tell())):
                if end > 0 and 0 < self._setting("stop-after") <= served_bytes(self.root):
                    return
                self.wfile.write(bytes([piece[0] ^ 1]) + piece[1:] if self._setting("corrupt") else piece)
                with (self.root / "served").open("a") as log:
                    log.write(f"{len(piece)}\n" * (end > 0))
                if rate := self._setting("bytes-per-second"):
                    time.sleep(len(piece) / rate)

    def _send_tree(self, folder: Path) -> None:
        query = parse_qs(urlsplit(self.path).query)
        paths = folder.rglob("*") if query.get("recursive") == ["true"] else folder.glob("*")
        entries, start = [_entry(folder, p) for p in sorted(paths) if p.is_file()], int(query.get("cursor", ["0"])[0])
        following = f"http://{self.headers['Host']}{urlsplit(self.path).path}?recursive=true&cursor={start + PAGE}"
        link = {"Link": f'<{following}>; rel="next"'} if start + PAGE < len(entries) else {}
        self._answer(200, json.dumps(entries[start : start + PAGE]).encode(), link)

    def _send_file(self, repository: Path, path: Path, token: str) -> None:
        if (repository / "gated").exists() and token != TOKEN:
            self._refuse(403 if token == OTHER_TOKEN else 401, "GatedRepo", "Access to this model is restricted.")
        elif not path.is_file():
            self._refuse(404, "EntryNotFound", "Entry not found")
        elif path.suffix in WEIGHTS:
            # Another name for this machine, so that it counts as another site.
            place = f"http://localhost:{self.connection.getsockname()[1]}/cdn/{path.relative_to(self.root)}?Signature=s1gned"
            self._answer(302, headers={"Location": place})
        else:
            self._answer(200, path.read_bytes())

    def do_GET(self) -> None:
        path, token = urlsplit(self.path).path, self.headers.get("Authorization", "").removeprefix("Bearer ")
        is_known, route = token in (TOKEN, OTHER_TOKEN), _ROUTE.fullmatch(path)
        if path.startswith("/cdn/"):
            self._send_weights(self.root / unquote(path.removeprefix("/cdn/")))
        elif path == "/api/whoami-v2":
            self._answer(200 if is_known else 401, b"{}")
        elif not route:
            self._answer(404)
        elif not (repository := self.root / route[1]).is_dir():
            self._refuse(*((404, "RepoNotFound") if is_known else (401, "")), "Invalid username or password.")
        elif not (
            folder := repository / ((repository / "main").read_text() if route[3] == "main" else route[3])
        ).is_dir():
            self._refuse(404, "RevisionNotFound", f"Invalid rev id: {route[3]}")
        elif route[2] == "revision":
            self._answer(200, json.dumps({"id": route[1], "sha": folder.name}).encode())
        elif route[2] == "tree" and route[3] != "main" and self._setting("branches-only"):
            self._answer(404)
        elif route[2] == "tree":
            self._send_tree(folder)
        else:
            self._send_file(repository, folder / unquote(route[4]), token)


def server(root: Path, address: str, port: int) -> ThreadingHTTPServer:
    return ThreadingHTTPServer((address, port), type("Bound", (Hub,), {"root": root}))


if __name__ == "__main__":
    server(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])).serve_forever()
