"""Tells a deployment that hangs or talks nonsense from one that is busy, by real requests and signs of progress."""

import threading
import time
from collections.abc import Callable

from ..findings import Finding, faults, finding, waive
from ..serving import probe
from ..serving.api import Api
from ..serving.spec import Spec
from . import activity
from .prompt_cache import Sparing

# A batch can change an answer even at a temperature of 0.
WRONG_ANSWERS = 3
SIGN_SECONDS = 1


class Health:
    def __init__(self, spec: Spec, clock: Callable[[], float] = time.monotonic, sparing: Sparing | None = None) -> None:
        self._spec, self._checks, self._clock, self._sparing = spec, spec["checks"], clock, sparing
        self._is_due, self._has_ended = threading.Event(), threading.Event()
        # It has just answered, so its counters are there if it has any.
        self._counted = activity.counters(spec["port"], self._checks["counters"])
        self._clients: dict[str, activity.Client] = {}
        self._last_event = self._last_sign = self._last_client = clock()
        self._unanswered_since: float | None = None
        self._wrong: list[Finding] = []
        self._last_error, self._reading = "", 0

    @property
    def last_progress(self) -> float:
        return max(self._last_event, self._last_sign)

    def note_sign(self) -> None:
        self._last_sign = self._clock()

    def _note_event(self) -> None:
        self._last_event = self._clock()

    def ask(self) -> bool:
        """One request at a time, which keeps its place in a full queue. Returns whether the answer was sane."""
        spec, checks, event_before = self._spec, self._checks, self._last_event
        self._unanswered_since = self._unanswered_since or self._clock()
        api, asked = Api(spec["port"], None), (spec["task"], checks["prompt"], checks["expect"])
        spared = self._sparing.answer(bool(self._wrong or self._last_error)) if self._sparing else None
        answer = spared or probe.ask(api, spec["node"], spec["name"], *asked, on_event=self._note_event)
        found = faults(waive(answer["findings"], checks["waived"]))
        if found and found[0]["name"] == "no_answer":
            # A refusal may come from a full queue, so it is judged like silence.
            self._last_event, self._last_error = event_before, found[0]["measured"]
        else:
            self._note_event()
            self._unanswered_since, self._last_error, self._wrong = None, "", self._wrong + found if found else []
        return not found

    def _is_reloading(self) -> bool:
        """Only Ollama does that while it serves. After an error, it may be a load that fails again and again."""
        if "ollama" not in self._spec or self._last_error:
            return False
        before, self._reading = self._reading, activity.reading(self._spec["name"])
        return before != self._reading

    def read_signs(self) -> None:
        if self._counted:
            counted = activity.counters(self._spec["port"], self._checks["counters"]) or self._counted
            has_moved, self._counted = counted != self._counted, counted
        else:
            before, self._clients = self._clients, activity.clients(self._spec["port"])
            has_moved = any(one.was_served_since(before[at]) for at, one in self._clients.items() if at in before)
            # One connection is the probe's.
            self._last_client = self._clock() if len(self._clients) > 1 else self._last_client
        if has_moved or self._is_reloading():
            self.note_sign()

    def findings(self) -> list[Finding]:
        healing, asked_at, wrong = self._checks["healing"], self._unanswered_since, self._wrong
        if len(wrong) >= WRONG_ANSWERS:
            return wrong[-1:]
        if asked_at is None:
            return []
        now, quiet_since = self._clock(), max(asked_at, self.last_progress)
        # Without counters, the work for another client cannot be seen.
        deadline = max(
            quiet_since, min(self._last_client, quiet_since + healing["busy_timeout"] - healing["hang_timeout"])
        )
        if now < deadline + healing["hang_timeout"]:
            return []
        signs = "its counters stood still" if self._counted else "no client was served"
        measured = f"{self._spec['name']} gave no answer, and {signs} for {now - quiet_since:.0f} s"
        measured += f" ({self._last_error})" if self._last_error else ""
        return [finding("engine_hung", self._spec["node"], measured, "an answer, or progress")]

    def ask_now(self) -> None:
        self._is_due.set()

    def _keep_asking(self) -> None:
        is_sane = True
        while True:
            self._is_due.wait(self._checks["healing"]["probe_interval"] / (1 if is_sane else 6))
            if self._has_ended.is_set():
                return
            self._is_due.clear()
            is_sane = self.ask()

    def _keep_reading_signs(self) -> None:
        while not self._has_ended.wait(SIGN_SECONDS):
            if self._unanswered_since is not None:
                self.read_signs()

    def begin(self) -> None:
        for work in (self._keep_asking, self._keep_reading_signs):
            threading.Thread(target=work, daemon=True).start()

    def end(self) -> None:
        self._has_ended.set()
        self._is_due.set()
