"""One attempt to serve a deployment: the checks, the start of all ranks together, the proof, and the watch."""

import contextlib
import random
import threading
import time
from collections.abc import Sequence

from ..findings import Finding, faults, finding, waive
from ..host import system
from ..serving import engine_unit, probe
from ..serving.api import Api, ApiError
from ..serving.spec import Spec, peers_of
from ..serving.states import Recorder, State
from .rank import STOP_SECONDS, Rank
from .ranks import AnyRank, ask_all, findings_of, make_secrets, run_gate
from .workers import RemoteRank

WATCH_SECONDS = 2


class FailedError(Exception):
    def __init__(self, found: Sequence[Finding]) -> None:
        super().__init__()
        self.findings = list(found)


def interrupted_start(spec: Spec, last: State) -> list[Finding]:
    """A clean shutdown records a stop, so this node went down in the middle. Only a person may try again."""
    was_told = any(found["name"] == "start_interrupted" for found in last.get("findings", []))
    is_same = last.get("spec") == spec["id"] and last.get("boot_id") != system.boot_id()
    if not (is_same and (last.get("state") == "starting" or was_told)):
        return []
    measured = f"the node went down while {spec['name']} was starting"
    return [finding("start_interrupted", spec["node"], measured, "a start that ends")]


def short_cache(spec: Spec, logged_tokens: int) -> list[Finding]:
    if not 0 < logged_tokens < (least := spec["checks"]["least_cache_tokens"]):
        return []
    measured = f"{spec['name']} has room for {logged_tokens} tokens"
    return [finding("cache_too_small", spec["node"], measured, f"at least its context, {least}")]


class Head:
    def __init__(self, spec: Spec, recorder: Recorder) -> None:
        self._spec, self._checks, self._recorder = spec, spec["checks"], recorder
        self._own = Rank(spec, recorder)
        self._workers: list[RemoteRank] = []
        self._cautions: list[Finding] = []
        self._answer: probe.Answer | None = None
        self._is_ending = False

    @property
    def _ranks(self) -> list[AnyRank]:
        return [self._own, *self._workers]

    def _judge(self, found: Sequence[Finding]) -> None:
        judged = waive(found, self._checks["waived"])
        if faults(judged):
            raise FailedError(self._cautions + judged)
        self._cautions += judged

    def _wait_for_turn(self) -> None:
        """All nodes' locks or none, so that two heads never wait for each other."""
        name, user = self._spec["name"], self._spec["service_user"]
        while True:
            self._workers = self._workers or [RemoteRank(name, user, peer) for peer in peers_of(self._spec)]
            replies = []
            for rank in reversed(self._ranks):
                replies.append(rank.call("take_turn", spec_id=self._spec["id"]))
                if replies[-1]:
                    break
            else:
                return
            ask_all(self._ranks, "yield_turn")
            if absent := findings_of(replies):
                self._leave_workers()
            awaited = absent[0]["node"] if absent else replies[-1]["awaited"]
            self._recorder.note(state="waiting", stage=f"waiting for {awaited}", findings=absent)
            time.sleep(random.uniform(0.5, 1.5) * (3 if absent else 1))

    def _leave_workers(self) -> None:
        for worker in self._workers:
            worker.close()
        self._workers = []

    def _ask_once_it_listens(self) -> None:
        spec, checks = self._spec, self._checks
        while not self._is_ending:
            with contextlib.suppress(ApiError):
                Api(spec["port"], 30).call("GET", spec["ready_path"])
                if engine_unit.is_listening(spec["name"], spec["port"]):
                    api = Api(spec["port"], checks["answer_seconds"])
                    asked = (spec["task"], checks["prompt"], checks["expect"])
                    self._answer = probe.ask(api, spec["node"], spec["name"], *asked)
                    return
            time.sleep(0.5)

    def _load(self) -> None:
        deadline = time.monotonic() + self._checks["start_seconds"]
        threading.Thread(target=self._ask_once_it_listens, daemon=True).start()
        while True:
            is_answered = self._answer is not None
            late = f"it did not answer within serving_start_timeout, {self._checks['start_seconds']:g} s"
            replies = ask_all(self._ranks, "look", complaint=late if time.monotonic() > deadline else "")
            self._judge(findings_of(replies))
            self._recorder.note(stage=replies[0]["stage"] or "starting the engine")
            if is_answered and self._answer:
                self._recorder.note(cache_tokens=replies[0]["cache_tokens"])
                self._judge(self._answer["findings"] + short_cache(self._spec, replies[0]["cache_tokens"]))
                return
            time.sleep(0.5)

    def start(self) -> None:
        self._wait_for_turn()
        self._recorder.note(findings=[])
        prepared = ask_all(self._ranks, "prepare")
        self._judge(findings_of(prepared))
        if gate := self._checks["gate"]:
            self._recorder.note(stage="checking the link")
            self._judge(run_gate(self._ranks, gate))
        secrets = make_secrets(self._spec["process"]["secret"])
        least_free = min(reply["free_bytes"] for reply in prepared)
        self._judge(findings_of(ask_all(self._ranks, "start", secrets=secrets, least_free=least_free)))
        self._load()
        proofs = ask_all(self._ranks, "prove") if self._workers else []
        self._judge(findings_of(proofs + ask_all(self._ranks, "settle")))
        ways = {rank.node: proof["transport"] for rank, proof in zip(self._ranks, proofs, strict=False)}
        self._recorder.note(state="ready", stage="", transport=ways, findings=self._cautions)

    def watch(self) -> None:
        """Until a rank is lost."""
        while True:
            time.sleep(WATCH_SECONDS)
            self._judge(findings_of(ask_all(self._ranks, "look")))

    def stop(self, *, gently: bool) -> None:
        """The head first: SGLang's workers ignore the signal, and wait for it."""
        self._is_ending = True
        self._own.call("stop", seconds=STOP_SECONDS if gently else 1)
        ask_all(self._workers, "stop", seconds=STOP_SECONDS // 3 if gently else 1)
        self._leave_workers()
