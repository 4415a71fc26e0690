"""A worker's supervisor, which runs a rank for as long as its head keeps a session.

The session is the worker's lease. When it ends or falls silent the worker stops its rank, which could not rejoin.
"""

import contextlib
import json
import select
import shutil
import socket
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..findings import finding
from ..serving import last_good
from ..serving import spec as specs
from ..serving.states import Recorder
from . import deaths, outages
from .deaths import Death
from .rank import ABRUPT_SECONDS, LEASE_SECONDS, STOP_SECONDS, Rank, Reply

# Times serving_peer_timeout, once the deployment is ready. By then a head that is alive has given this worker up.
READY_LEASE = 4


def socket_path(name: str) -> Path:
    """In the unit's RuntimeDirectory, since the service account cannot enter sparkrig's own."""
    return Path(f"/run/sparkrig-deployment-{name}/rank")


def _tell_of(death: Death, node: str) -> Reply:
    return {"death": death, "findings": [finding("rank_unreachable", node, death["cause"], "its supervisor runs")]}


def relay(name: str) -> None:
    """Runs at the worker's end of the login."""
    with socket.socket(socket.AF_UNIX) as supervisor:
        try:
            supervisor.connect(str(socket_path(name)))
        except OSError as error:
            if death := deaths.in_systemd(name):
                request = json.loads(sys.stdin.readline())
                print(json.dumps({"number": request["number"], "reply": _tell_of(death, "")}), flush=True)
            sys.exit(f"the service of {name} is not running there ({error.strerror})")
        with open(0, "rb", buffering=0) as incoming, open(1, "wb") as outgoing, contextlib.suppress(ConnectionError):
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


def _reply(rank: Rank, recorder: Recorder, verb: str, arguments: dict[str, Any]) -> Reply:
    """A worker that ended over an error would look absent, and be waited for."""
    try:
        if verb == "look" and rank.is_settled and recorder.current["state"] != "ready":
            last_good.keep(rank.spec)
            recorder.note(state="ready", stage="")
        return rank.call(verb, **arguments)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in outages.NO_SPACE:
            return {"findings": [outages.unwritable(rank.node, error)]}
        traceback.print_exception(error)
        return {
            "findings": [finding("engine_failed", rank.node, f"the supervisor of {rank.name}: {error!r}", "it serves")]
        }


def attend(connection: socket.socket, rank: Rank, recorder: Recorder) -> None:
    connection.settimeout(LEASE_SECONDS)
    sending = threading.Lock()

    def answer(message: dict[str, Any]) -> None:
        reply = _reply(rank, recorder, message["verb"], message["arguments"])
        with sending:
            connection.sendall(json.dumps({"number": message["number"], "reply": reply}).encode() + b"\n")

    with contextlib.suppress(OSError, ValueError), connection.makefile() as messages, ThreadPoolExecutor(16) as pool:
        for message in map(json.loads, messages):
            if message["verb"] == "gate":
                # Its tests run side by side.
                pool.submit(answer, message)
            else:
                answer(message)
            if rank.is_settled:
                connection.settimeout(READY_LEASE * rank.spec["checks"]["healing"]["peer_timeout"])


def _report_death(connection: socket.socket, death: Death, node: str) -> bool:
    """Answers the first request of a session with it, and returns whether that was sent."""
    connection.settimeout(LEASE_SECONDS)
    with contextlib.suppress(OSError, ValueError), connection.makefile() as messages:
        number = json.loads(messages.readline())["number"]
        connection.sendall(json.dumps({"number": number, "reply": _tell_of(death, node)}).encode() + b"\n")
        return True
    return False


def serve(name: str, recorder: Recorder) -> None:
    """Runs a rank for each session of the head, one after the other."""
    with socket.socket(socket.AF_UNIX) as listener:
        socket_path(name).unlink(missing_ok=True)
        listener.bind(str(socket_path(name)))
        socket_path(name).chmod(0o600)
        shutil.chown(socket_path(name), specs.read(name)["service_user"])
        listener.listen()
        installed, death = specs.program_version(), deaths.in_state(recorder.last)
        while True:
            recorder.note(state="waiting", stage=f"waiting for its head, {specs.read(name)['ranks'][0]['node']}")
            with listener.accept()[0] as connection:
                if specs.program_version() != installed:
                    # The head runs the newer program. systemd starts that here too, and the head tries again.
                    recorder.note(state="stopped", stage="")
                    return
                if death:
                    if _report_death(connection, death, specs.read(name)["node"]):
                        death = None
                    continue
                rank, seconds = Rank(specs.read(name), recorder), STOP_SECONDS // 3
                try:
                    attend(connection, rank, recorder)
                    seconds = ABRUPT_SECONDS
                finally:
                    connection.close()
                    rank.call("stop", seconds=seconds)
