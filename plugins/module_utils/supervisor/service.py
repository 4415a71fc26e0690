"""The main process of a deployment's unit, the same on every node."""

import contextlib
import signal
import sys
import traceback
from typing import NoReturn

from ..findings import Finding, describe_all, finding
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


def _findings_of(spec: Spec, error: Exception) -> list[Finding]:
    if isinstance(error, FailedError):
        return error.findings
    traceback.print_exception(error)
    return [finding("engine_failed", spec["node"], f"the supervisor of {spec['name']}: {error!r}", "it serves")]


def _lead(spec: Spec, recorder: states.Recorder) -> int:
    head, code, is_failed = Head(spec, recorder), START_FAILED, False
    try:
        if refusal := interrupted_start(spec, states.read(spec["name"])):
            raise FailedError(refusal)
        head.start()
        code = RANK_LOST
        head.watch()
    except Exception as error:
        is_failed, found = True, _findings_of(spec, error)
        print(describe_all(found), flush=True)
        # The cause may be a full disk.
        with contextlib.suppress(OSError):
            recorder.note(state="failed", stage="", findings=found)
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
