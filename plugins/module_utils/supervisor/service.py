"""The main process of a deployment's unit, the same on every node."""

import sys

from ..serving import spec as specs
from ..serving import states
from . import deaths, incidents, memory_guard, workers
from .recovery import Recovery
from .termination import StopError, Termination


def supervise(name: str) -> None:
    spec = specs.read(name)
    recorder = states.Recorder(name, spec["id"])
    try:
        termination = Termination()
        memory_guard.stay_in_memory()
        if recorder.follows_a_kill:
            incidents.save_log(name)
        if spec["ranks"][0]["node"] != spec["node"]:
            workers.serve(name, recorder)
            return
        sys.exit(Recovery(spec, recorder, termination).lead())
    except StopError:
        # A signal from a program such as earlyoom is a death, which the next supervisor sees in the state.
        if not deaths.is_stray_signal(name):
            recorder.note(state="stopped", stage="", findings=[], transport={})
