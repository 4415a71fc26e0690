"""Ollama under a supervisor. It starts with no model, and is given one once it listens."""

import os
import time
from collections.abc import Callable, Iterable

from ..findings import Finding, FindingError, finding
from ..host import accounts
from ..host.system import GIB
from ..serving import engine_unit, last_good, ollama_truncation, states
from ..serving.api import ApiError
from ..serving.ollama import Model
from ..serving.spec import Spec
from . import incidents, resources


def run(name: str) -> None:
    spec = last_good.with_id(name, states.read(name).get("spec", ""))
    command = spec["process"]["command"]
    accounts.become(spec["service_user"])
    os.execve(command[0], command, {**os.environ, **spec["process"]["environment"]})


def launch_environment(spec: Spec) -> dict[str, str] | None:
    """Return the environment of a rank's process, or None for the supervisor's own.

    The debug log is turned on here, and not in `run`, because only a supervisor that filters it may have it.
    """
    if "ollama" not in spec:
        return None
    return {**os.environ, "OLLAMA_DEBUG": "1"}


def filtered_output(spec: Spec, lines: Iterable[str]) -> Iterable[str]:
    """Return a rank's output without Ollama's debug log, unless the deployment's env asks for that log."""
    if "ollama" not in spec:
        return lines
    is_asked_for = "OLLAMA_DEBUG" in spec["process"]["environment"]
    return ollama_truncation.count_and_filter(spec["name"], lines, keep_debug=is_asked_for)


def give_model(spec: Spec, say: Callable[[str], None]) -> list[Finding]:
    """Fills in the spec's task. Raises FindingError."""
    node, name, own, checks = spec["node"], spec["name"], spec["ollama"], spec["checks"]
    model = Model.of(spec, checks["load_seconds"])
    say("waiting for Ollama to take the model into its store")
    model.fetch(own["stored"])
    spec["task"], weights = model.offer(own["stored"], spec["task"], own["context"])
    # Ollama's own guard counts swap as room, and the GPU cannot use that.
    if short := resources.check_memory(node, name, weights + int(checks["reserve_gib"] * GIB)):
        expected = f"{weights / GIB:.1f} GiB for the weights of {name} and {checks['reserve_gib']:g} GiB to spare"
        raise FindingError({**short[0], "expected": expected})
    found = resources.drop_page_cache(node)
    say("waiting for Ollama to load the model")
    try:
        model.load(spec["task"])
        return found + (model.off_the_gpu() if spec["gpu"] else [])
    except ApiError as error:
        cure = engine_unit.log_hint(name) + " A load may take ollama_timeout." * (not error.status)
        raise FindingError(finding("no_answer", node, f"{name}: {error}", "the model loads", cure=cure)) from error


def crash_incident(spec: Spec, said: str) -> states.Incident:
    """Of a runner that has died. Ollama replaces it, so nothing is restarted."""
    event = f"its runner ended{incidents.after_a_kill()}, and Ollama starts another"
    measured = f"{spec['name']}: {event}\n            | {said}"
    incidents.save_log(spec["name"])
    return states.Incident(time=time.time(), findings=[finding("engine_failed", spec["node"], measured, "it serves")])
