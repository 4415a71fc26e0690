"""The parts of the lab that need no nodes, and on which its verdicts rest."""

import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import releases
from lab.clients import Gateway, Stream
from lab.faults import until
from lab.machine import CHECKOUT, LabError, run
from lab.soak import schedule
from lab.soak.kinds import KINDS

SERVE = """import sys
from standins.engines import api
api.serve("127.0.0.1", int(sys.argv[1]), "chat", "chat", shutdown_timeout=float(sys.argv[2]))
"""


def test_a_clone_without_the_earlier_release_is_told_how_to_get_it(tmp_path):
    run("git", "init", tmp_path)

    with pytest.raises(LabError, match="git fetch --unshallow"):
        releases.require_commit(releases.OLDEST, tmp_path)


def test_the_seed_alone_decides_the_soak_and_a_short_one_is_the_start_of_a_long_one():
    rounds = list(schedule.rounds("sparkrig", 100, KINDS))

    assert list(schedule.rounds("sparkrig", 10, KINDS)) == rounds[:10]
    assert list(schedule.rounds("other", 10, KINDS)) != rounds[:10]


def test_the_usual_soak_has_each_kind_of_fault_and_kills_each_command_in_both_ways():
    rounds = list(schedule.rounds("sparkrig", 100, KINDS))

    steps = [step for one in rounds for _, step in one.adds + one.revokes]
    steps += [step for one in rounds for steps_of_a_run in one.runs for step in steps_of_a_run]
    assert {one.kind for one in rounds} == set(KINDS)
    for verb in ("add", "revoke", "up", "stop", "start"):
        assert {step.signal for step in steps if verb in step.words} == {None, signal.SIGKILL, signal.SIGINT}, verb


@pytest.mark.parametrize(
    ("sent", "shutdown_timeout", "is_whole"),
    [(signal.SIGKILL, 30, False), (signal.SIGTERM, 0, False), (signal.SIGTERM, 30, True)],
)
def test_the_stand_in_finishes_an_answer_only_within_its_shutdown_timeout(sent, shutdown_timeout, is_whole):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-c", SERVE, str(port), str(shutdown_timeout)]
    stream = Stream("chat")

    with subprocess.Popen(command, cwd=CHECKOUT / "molecule/lab", stdout=subprocess.PIPE) as engine:
        try:
            engine.stdout.readline()
            with ThreadPoolExecutor() as pool:
                pool.submit(Gateway(f"http://127.0.0.1:{port}/v1", "key").read, stream, {"stand_in_seconds": 3})
                until(lambda: stream.text, lambda: stream, 30)
                engine.send_signal(sent)
            engine.wait(30)
        finally:
            engine.kill()

    assert stream.is_whole == is_whole, stream
    assert not stream.ended_silently
