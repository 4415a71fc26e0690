"""LM Studio's daemon as a process that ends when it does. `lms` only starts it and returns.

`lms` takes whichever LM Studio answers on a few fixed ports, the owner's too. So each deployment has a home and a
network of its own, and only its API's socket is the node's.
"""

import ctypes
import json
import os
import pwd
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .. import files
from ..command import last_lines
from ..host import accounts
from ..serving import last_good, states

HOMES = files.STATE / "lmstudio"
PROXY = "/usr/lib/systemd/systemd-socket-proxyd"
CLONE_NEWNET = 0x40000000
OWNER = "sparkrig"


def _call(*argv: str | Path, **options: Any) -> str:
    """Output goes to files, since the daemon would keep a pipe open."""
    with tempfile.TemporaryFile("w+", errors="replace") as out, tempfile.TemporaryFile("w+", errors="replace") as err:
        code = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=err, check=False, **options).returncode
        out.seek(0)
        err.seek(0)
        said, complaint = out.read(), err.read()
    if code:
        sys.exit(f"Error: `{Path(argv[0]).name} {argv[1]}` failed: {last_lines(complaint) or last_lines(said)}")
    return said


def _become(user: str, home: Path) -> None:
    account = pwd.getpwnam(user)
    files.make_folder(home, 0o700, (account.pw_uid, account.pw_gid))
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "no network of its own")
    _call("ip", "link", "set", "lo", "up")
    accounts.become(user, home)
    os.chdir(home)


def _install(archive: str, home: Path) -> None:
    marker = home / "installed-from"
    if files.read_value(marker) != archive:
        print("sparkrig: waiting for LM Studio to install itself", flush=True)
        shutil.rmtree(unpacked := home / "unpacked", ignore_errors=True)
        unpacked.mkdir()
        _call("tar", "--extract", "--file", archive, "--directory", unpacked)
        asked = {"LMS_BOOTSTRAP_INSTALL_SH": "1", "LMS_NO_MODIFY_PATH": "1"}
        _call("./llmster", "bootstrap", cwd=unpacked, env=os.environ | asked)
        shutil.rmtree(unpacked, ignore_errors=True)
        marker.write_text(archive)
    # Without it, every load fails.
    (home / ".lmstudio/.internal/temp").mkdir(parents=True, exist_ok=True)


def _import(lms: Path, name: str, folder: str, home: Path) -> None:
    """By links. Without that flag, `lms import` would move the file out of the store."""
    shutil.rmtree(home / ".lmstudio/models" / OWNER, ignore_errors=True)
    for path in sorted(path for path in Path(folder).rglob("*") if path.suffix.lower() == ".gguf"):
        _call(lms, "import", path, "--yes", "--symbolic-link", "--user-repo", f"{OWNER}/{name}")


def _key_of_model(lms: Path) -> str:
    listed = json.loads(_call(lms, "ls", "--json"))
    keys = [str(model["modelKey"]) for model in listed if model["path"].startswith(f"{OWNER}/")]
    return keys[0] if keys else sys.exit("Error: LM Studio does not list the model that it imported")


def _require_gpu(lms: Path) -> None:
    """Its API does not tell that it runs on the CPU."""
    chosen = [line.split()[0] for line in _call(lms, "runtime", "ls").splitlines() if "✓" in line]
    if not any("cuda" in name.lower() for name in chosen):
        sys.exit(f"Error: LM Studio has chosen no CUDA engine, but {', '.join(chosen) or 'none'}")


def run(name: str) -> None:
    spec, home = last_good.with_id(name, states.read(name).get("spec", "")), HOMES / name
    process, lms = spec["process"], HOMES / name / ".lmstudio/bin/lms"
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind(("0.0.0.0" if spec["exposed"] else "127.0.0.1", spec["port"]))
    _become(spec["service_user"], home)
    os.environ.update(process["environment"])
    _install(process["files"]["archive"], home)
    _import(lms, name, spec["model_folder"], home)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    daemon = os.pidfd_open(json.loads(_call(lms, "daemon", "up", "--json").splitlines()[-1])["pid"])
    try:
        if spec["gpu"] and "model_on_cpu" not in spec["checks"]["waived"]:
            _require_gpu(lms)
        print("sparkrig: waiting for LM Studio to load the model", flush=True)
        _call(lms, "load", _key_of_model(lms), *process["command"][3:])
        _call(lms, "server", "start", "--bind", "127.0.0.1", "--port", str(spec["port"]))
        listener.listen()
        # As systemd would hand it a socket.
        handed = 'export LISTEN_FDS=1 LISTEN_PID=$$; exec "$@" 3<&0 </dev/null'
        proxy = subprocess.Popen(
            ["sh", "-c", handed, "sh", PROXY, f"127.0.0.1:{spec['port']}"], stdin=listener.fileno()
        )
        ended = select.select([daemon, os.pidfd_open(proxy.pid)], [], [])[0]
        sys.exit(f"Error: {'llmster' if daemon in ended else PROXY} has ended")
    finally:
        if not select.select([daemon], [], [], 0)[0]:
            _call(lms, "daemon", "down")
