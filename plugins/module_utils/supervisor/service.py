"""The main process of a deployment's unit, the same on every node."""

import signal
import sys
from typing import NoReturn

from ..findings import describe_all
from ..serving import spec as specs
from ..serving import states
from ..serving.spec import Spec
from . import workers
from .head import FailedError, Head, interrupted_start

# The unit restarts after any other. A start that failed would fail again, after minutes of loading.
START_FAILED = 78
RANK_LOST = 1


class StopError(BaseException):
    pass


def _raise_stop(*_: object) -> NoReturn:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise StopError


def _lead(spec: Spec, recorder: states.Recorder) -> int:
    head, code, is_failed = Head(spec, recorder), START_FAILED, False
    try:
        if refusal := interrupted_start(spec, states.read(spec["name"])):
            raise FailedError(refusal)
        head.start()
        code = RANK_LOST
        head.watch()
    except FailedError as error:
        is_failed = True
        print(describe_all(error.findings), flush=True)
        recorder.note(state="failed", stage="", findings=error.findings)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        head.stop(gently=not is_failed)
    return code


def supervise(name: str) -> None:
    spec = specs.read(name)
    recorder = states.Recorder(name, spec["id"])
    signal.signal(signal.SIGTERM, _raise_stop)
    try:
        if spec["ranks"][0]["node"] == spec["node"]:
            sys.exit(_lead(spec, recorder))
        workers.serve(name, recorder)
    except StopError:
        recorder.note(state="stopped", stage="", findings=[], transport={})
