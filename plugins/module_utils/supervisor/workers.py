"""The way from a head to its workers: SSH as the service account, then a socket that takes only a rank's verbs.

A session is the worker's lease. When it ends or falls silent the worker stops its rank, which could not rejoin.
"""

import contextlib
import json
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from ..command import last_lines
from ..findings import finding
from ..serving import spec as specs
from ..serving.spec import NODE_PROGRAM, Peer
from ..serving.states import Recorder
from .rank import STOP_SECONDS, Rank, Reply

LEASE_SECONDS = 180
_SSH_OPTIONS = ("BatchMode=yes", "ConnectTimeout=5", "ControlPath=none", "ServerAliveInterval=5", "LogLevel=ERROR")


def socket_path(name: str) -> Path:
    """In the unit's RuntimeDirectory, since the service account cannot enter sparkrig's own."""
    return Path(f"/run/sparkrig-deployment-{name}/rank")


class RemoteRank:
    def __init__(self, name: str, user: str, peer: Peer) -> None:
        self.node, self._address = peer["node"], peer["address"]
        self._pending: dict[int, Future[Reply]] = {}
        self._numbers, self._lock, self._cause = count(), threading.Lock(), ""
        self._errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 - it lives as long as the session
        login = ["ssh", *(f"-o{option}" for option in _SSH_OPTIONS), "-oServerAliveCountMax=6", peer["address"]]
        self._session = subprocess.Popen(
            ["runuser", "--user", user, "--", *login, "/usr/bin/python3", "-I", str(NODE_PROGRAM), "relay", name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
        )
        threading.Thread(target=self._receive, daemon=True).start()

    def _lost(self, cause: str) -> Reply:
        expected = f"its supervisor answers at {self._address}"
        return {"findings": [finding("rank_unreachable", self.node, cause, expected)]}

    def _receive(self) -> None:
        assert self._session.stdout
        for line in self._session.stdout:
            # A login script may print lines of its own.
            with contextlib.suppress(ValueError, LookupError, TypeError):
                message = json.loads(line)
                self._pending.pop(message["number"]).set_result(message["reply"])
        self._session.wait()
        self._errors.seek(0)
        with self._lock:
            self._cause = last_lines(self._errors.read()) or "its supervisor has ended"
            for waiting in self._pending.values():
                waiting.set_result(self._lost(self._cause))
        self._errors.close()

    def call(self, verb: str, **arguments: Any) -> Reply:
        assert self._session.stdin
        with self._lock:
            if self._cause:
                return self._lost(self._cause)
            answer = self._pending[number := next(self._numbers)] = Future()
            with contextlib.suppress(OSError, ValueError):
                message = {"number": number, "verb": verb, "arguments": arguments}
                print(json.dumps(message), file=self._session.stdin, flush=True)
        try:
            return answer.result(LEASE_SECONDS)
        except TimeoutError:
            return self._lost(f"no reply within {LEASE_SECONDS} s")

    def close(self) -> None:
        assert self._session.stdin
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            self._session.stdin.close()
            self._session.wait(2)


def relay(name: str) -> None:
    """Runs at the worker's end of the login."""
    with socket.socket(socket.AF_UNIX) as supervisor:
        try:
            supervisor.connect(str(socket_path(name)))
        except OSError as error:
            sys.exit(f"the service of {name} is not running there ({error.strerror})")
        with open(0, "rb", buffering=0) as incoming, open(1, "wb") as outgoing:
            while True:
                if supervisor.fileno() in select.select([supervisor.fileno(), incoming.fileno()], [], [])[0]:
                    if not (data := supervisor.recv(2**16)):
                        return
                    outgoing.write(data)
                    outgoing.flush()
                elif data := incoming.read(2**16):
                    supervisor.sendall(data)
                else:
                    return


def _attend(connection: socket.socket, rank: Rank, recorder: Recorder) -> None:
    connection.settimeout(LEASE_SECONDS)
    sending = threading.Lock()

    def answer(message: dict[str, Any]) -> None:
        reply = rank.call(message["verb"], **message["arguments"])
        if message["verb"] == "settle":
            recorder.note(state="ready", stage="")
        with sending:
            connection.sendall(json.dumps({"number": message["number"], "reply": reply}).encode() + b"\n")

    with contextlib.suppress(OSError), connection.makefile() as messages, ThreadPoolExecutor(16) as pool:
        for message in map(json.loads, messages):
            if message["verb"] == "gate":
                # Its tests run side by side.
                pool.submit(answer, message)
            else:
                answer(message)


def serve(name: str, recorder: Recorder) -> None:
    """Runs a rank for each session of the head, one after the other."""
    with socket.socket(socket.AF_UNIX) as listener:
        socket_path(name).unlink(missing_ok=True)
        listener.bind(str(socket_path(name)))
        socket_path(name).chmod(0o600)
        shutil.chown(socket_path(name), specs.read(name)["service_user"])
        listener.listen()
        installed = NODE_PROGRAM.stat().st_mtime_ns
        while True:
            recorder.note(state="waiting", stage=f"waiting for its head, {specs.read(name)['ranks'][0]['node']}")
            with listener.accept()[0] as connection:
                if NODE_PROGRAM.stat().st_mtime_ns != installed:
                    # The head runs the newer program. systemd starts that here too, and the head tries again.
                    return
                rank = Rank(specs.read(name), recorder)
                try:
                    _attend(connection, rank, recorder)
                finally:
                    rank.call("stop", seconds=STOP_SECONDS // 3)
