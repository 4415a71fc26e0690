"""Keeps the supervisor's question from costing an Ollama client its cached prompt.

Ollama gives a request the idle slot that shares most with it, which is the last chat's, and cuts that slot short.
"""

import time
from collections.abc import Callable

from ..findings import finding
from ..serving.api import ApiError
from ..serving.ollama import Model
from ..serving.probe import Answer
from ..serving.spec import Spec
from . import activity

# Only a real answer shows nonsense.
LONGEST_SPARING_SECONDS = 900


class Sparing:
    def __init__(
        self, spec: Spec, count_requests: Callable[[], int], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._spec, self._count_requests, self._clock = spec, count_requests, clock
        self._requests_before: int | None = None
        self._holds_a_clients, self._asked_at = False, clock()

    def _is_a_client_kept_waiting(self) -> bool:
        least_ms = 1000 * self._spec["checks"]["healing"]["probe_interval"]
        return any(one.is_waiting and one.asked_ms > least_ms for one in activity.clients(self._spec["port"]).values())

    def _load(self) -> Answer:
        """It reaches the runner, and touches no slot."""
        try:
            Model.of(self._spec, None).load("chat")
        except ApiError as error:
            failed = finding("no_answer", self._spec["node"], f"{self._spec['name']}: {error}", "an answer")
            return Answer(answer="", findings=[failed])
        return Answer(answer="", findings=[])

    def answer(self, is_in_doubt: bool) -> Answer | None:
        """In place of the real question. None if that is to be asked."""
        before, self._requests_before = self._requests_before, self._count_requests()
        # One of them was the supervisor's own.
        self._holds_a_clients |= before is not None and self._requests_before > before + 1
        is_due = is_in_doubt or self._clock() - self._asked_at > LONGEST_SPARING_SECONDS
        if self._holds_a_clients and not is_due and not self._is_a_client_kept_waiting():
            return self._load()
        self._holds_a_clients, self._asked_at = False, self._clock()
        return None
