"""Stand-in for llmster and lms. It knows the calls of LM Studio's manual that sparkrig makes, and refuses the rest."""

import argparse
import json
import os
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

from . import api, common

HOME = Path.home() / ".lmstudio"
PID, LOADED, SERVER = (HOME / ".internal" / name for name in ("pid", "loaded", "server"))
# lms finds a daemon, anyone's, by this port.
DAEMON_PORT = 41343


def _bootstrap() -> None:
    common.require(os.getuid() and os.environ.get("LMS_NO_MODIFY_PATH") == "1", "it would edit a shell's profile")
    (HOME / "bin").mkdir(parents=True, exist_ok=True)
    shutil.copy(sys.argv[0], HOME / "bin/lms")


def _daemon_up() -> None:
    listener = socket.create_server(("127.0.0.1", DAEMON_PORT))
    for path in (LOADED, SERVER):
        path.unlink(missing_ok=True)
    if pid := os.fork():
        PID.write_text(str(pid))
        print(json.dumps({"status": "running", "pid": pid}))
        return
    os.setsid()
    with listener:
        while not (SERVER.exists() and SERVER.read_text()):
            time.sleep(0.1)
        api.serve("127.0.0.1", int(SERVER.read_text()), LOADED.read_text(), "chat")


def _load(key: str, words: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="lms load", allow_abbrev=False)
    for name in ("identifier", "context-length", "gpu"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--parallel", type=int)
    parser.add_argument("--yes", action="store_true", required=True)
    common.require((HOME / ".internal/temp").is_dir(), "ENOENT: no such file or directory, mkdtemp")
    (model,) = (HOME / "models").glob(f"*/{key}/*.gguf")
    common.require(model.read_bytes().startswith(b"GGUF"), "no GGUF")
    LOADED.write_text(parser.parse_args(words).identifier)


def main() -> None:
    match sys.argv[1:]:
        case ["bootstrap"]:
            _bootstrap()
        case ["import", file, "--yes", "--symbolic-link", "--user-repo", repository]:
            (HOME / "models" / repository).mkdir(parents=True, exist_ok=True)
            (HOME / "models" / repository / Path(file).name).symlink_to(file)
        case ["ls", "--json"]:
            paths = [path.relative_to(HOME / "models") for path in (HOME / "models").glob("*/*/*")]
            print(json.dumps([{"modelKey": path.parts[1], "path": str(path)} for path in paths]))
        case ["runtime", "ls"]:
            device = "" if common.FAULT == "cpu" else "-nvidia-cuda13"
            print(f"LLM ENGINE  SELECTED  MODEL FORMAT\nllama.cpp-linux-arm64{device}@2.0.0  ✓  GGUF")
        case ["daemon", "up", "--json"]:
            _daemon_up()
        case ["daemon", "down"]:
            os.kill(int(PID.read_text()), signal.SIGTERM)
        case ["load", key, *words]:
            _load(key, words)
        case ["server", "start", "--bind", "127.0.0.1", "--port", port]:
            SERVER.write_text(port)
        case unknown:
            sys.exit(f"stand-in lms: unknown arguments: {unknown}")
