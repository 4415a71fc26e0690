#!/usr/bin/python3
"""Stand-in for Ollama's library, on loopback: offers one model of a store as lab/smol:135m, and refuses the rest.

Usage: ollama_registry.py PORT CERTIFICATE KEY STORE MANIFEST
"""

import re
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Registry(BaseHTTPRequestHandler):
    store: Path
    manifest: Path

    def _content(self) -> bytes | None:
        if self.path == "/v2/lab/smol/manifests/135m":
            return self.manifest.read_bytes()
        blob = re.fullmatch(r"/v2/lab/smol/blobs/sha256:([0-9a-f]{64})", self.path)
        return (self.store / "blobs" / f"sha256-{blob[1]}").read_bytes() if blob else None

    def do_GET(self) -> None:
        content = self._content()
        if content is None:
            self.send_error(404)
            return
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        content = content[int(span[1]) : int(span[2]) + 1] if span else content
        self.send_response(206 if span else 200)
        # Ollama takes a blob's download address from here.
        self.send_header("Location", f"https://{self.headers['Host']}{self.path}")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def do_HEAD(self) -> None:
        self.do_GET()


def main() -> None:
    port, certificate, key, store, manifest = sys.argv[1:]
    Registry.store, Registry.manifest = Path(store), Path(manifest)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), Registry)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
