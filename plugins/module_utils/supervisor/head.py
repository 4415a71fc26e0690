"""One attempt to serve a deployment: the checks, the start of all ranks together, the proof, and the watch."""

import contextlib
import random
import threading
import time
from collections.abc import Sequence
from concurrent.futures import wait

from ..findings import Finding, FindingError, faults, finding, findings_of, waive
from ..serving import engine_unit, fence, last_good, probe
from ..serving.api import Api, ApiError
from ..serving.spec import Spec, peers_of
from ..serving.states import Recorder
from . import ollama, outages
from .deaths import Death
from .health import Health
from .prompt_cache import Sparing
from .rank import ABRUPT_SECONDS, STOP_SECONDS, Rank, Reply
from .ranks import AnyRank, ask_all, begin, make_secrets, run_gate
from .remote_rank import RemoteRank

WATCH_SECONDS = 1


class FailedError(Exception):
    def __init__(self, found: Sequence[Finding]) -> None:
        super().__init__()
        self.findings = list(found)


class OutageError(FailedError):
    """A peer, the link, Docker, a disk or the weights are at fault, and not the engine."""

    def __init__(self, found: Sequence[Finding], awaited: str, *, was_measured: bool = False) -> None:
        super().__init__(found)
        self.awaited, self.was_measured = awaited, was_measured


class WorkerDiedError(OutageError):
    def __init__(self, found: Sequence[Finding], node: str, death: Death) -> None:
        super().__init__(found, node)
        self.node, self.death = node, death


def short_cache(spec: Spec, logged_tokens: int) -> list[Finding]:
    if not 0 < logged_tokens < (least := spec["checks"]["least_cache_tokens"]):
        return []
    measured = f"{spec['name']} has room for {logged_tokens} tokens"
    return [finding("cache_too_small", spec["node"], measured, f"at least its context, {least}")]


def outage_of(found: list[Finding]) -> OutageError:
    return OutageError(found, outages.AWAITED[found[0]["name"]].format(node=found[0]["node"]))


def _refusal(found: list[Finding]) -> FailedError:
    return outage_of(found) if found[0]["name"] in outages.AWAITED else FailedError(found)


class Head:
    def __init__(self, spec: Spec, recorder: Recorder) -> None:
        self._spec, self._checks, self._recorder = spec, spec["checks"], recorder
        self._own = Rank(spec, recorder)
        self._workers: list[RemoteRank] = []
        self._cautions: list[Finding] = []
        self._answer: probe.Answer | None = None
        self._silent_since, self._is_ending, self._is_feeding_ollama = 0.0, False, False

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
        if own := self._own.obstacles():
            raise _refusal(own)
        self._workers = [RemoteRank(name, user, peer) for peer in peers_of(self._spec)]
        while True:
            for rank in reversed(self._ranks):
                if reply := rank.call("take_turn", spec_id=self._spec["id"]):
                    break
            else:
                return
            if death := reply.get("death"):
                measured = f"its supervisor has died: {death['cause']}"
                raise WorkerDiedError([finding("rank_unreachable", rank.node, measured, "it runs")], rank.node, death)
            if "findings" in reply:
                raise _refusal(reply["findings"])
            ask_all(self._ranks, "yield_turn")
            self._recorder.note(state="waiting", stage=f"waiting for {reply['awaited']}", findings=[])
            time.sleep(random.uniform(0.5, 1.5))

    def check_link(self) -> None:
        """Raises OutageError."""
        self._wait_for_turn()
        if gate := self._checks["gate"]:
            self._recorder.note(state="waiting", stage="checking the link")
            try:
                self._judge(run_gate(self._ranks, gate))
            except FailedError as error:
                raise OutageError(error.findings, "a healthy link", was_measured=True) from None

    def reboot_all(self) -> list[Finding]:
        replies = ask_all(self._workers, "reboot") + ask_all([self._own], "reboot")
        return [found for found in findings_of(replies) if found["name"] != "rank_unreachable"]

    def _restart_silence(self) -> None:
        self._silent_since = time.monotonic()

    def _say(self, news: str) -> None:
        print(line := f"sparkrig: {news}", flush=True)
        self._own.log.take(line)

    def _give_ollama_its_model(self) -> list[Finding]:
        self._is_feeding_ollama = True
        try:
            return ollama.give_model(self._spec, self._say)
        finally:
            self._is_feeding_ollama = False

    def _first_answer(self) -> probe.Answer:
        spec, checks = self._spec, self._checks
        try:
            found = self._give_ollama_its_model() if "ollama" in spec else []
        except FindingError as error:
            return probe.Answer(answer="", findings=[error.finding])
        # It may set off a compile, so `_load` decides how long it may take.
        self._restart_silence()
        asked = (spec["task"], checks["prompt"], checks["expect"])
        answer = probe.ask(Api(spec["port"], None), spec["node"], spec["name"], *asked, self._restart_silence)
        return {**answer, "findings": found + answer["findings"]}

    def _ask_once_it_listens(self) -> None:
        spec = self._spec
        while not self._is_ending:
            with contextlib.suppress(ApiError):
                Api(spec["port"], 30).call("GET", spec["ready_path"])
                if engine_unit.is_listening(spec["name"], spec["port"]):
                    self._answer = self._first_answer()
                    return
            time.sleep(0.5)

    def _load(self) -> None:
        last_work, moved_at = None, time.monotonic()
        threading.Thread(target=self._ask_once_it_listens, daemon=True).start()
        while True:
            is_answered, limit = self._answer is not None, self._checks["start_seconds"]
            late = f"it showed no progress for serving_start_timeout, {limit:g} s"
            replies = ask_all(self._ranks, "look", complaint=late if time.monotonic() - moved_at > limit else "")
            self._judge(findings_of(replies))
            work = [(reply.get("news"), reply.get("compiler_work")) for reply in replies]
            # A pull or an import logs nothing, and has a time limit of its own.
            if work != last_work or self._is_feeding_ollama:
                last_work, moved_at = work, time.monotonic()
            self._recorder.note(stage=replies[0]["stage"] or "starting the engine")
            if (
                self._silent_since
                and time.monotonic() - max(self._silent_since, moved_at) > self._checks["answer_seconds"]
            ):
                silence = f"{self._spec['name']}: no answer and no progress for {self._checks['answer_seconds']:g} s"
                self._judge([finding("no_answer", self._spec["node"], silence, "an answer")] * (not is_answered))
            if is_answered and self._answer:
                self._recorder.note(cache_tokens=replies[0]["cache_tokens"])
                self._judge(self._answer["findings"] + short_cache(self._spec, replies[0]["cache_tokens"]))
                return
            time.sleep(0.5)

    def launch(self) -> None:
        """After `check_link`, which has taken the turn."""
        prepared = ask_all(self._ranks, "prepare")
        self._judge(findings_of(prepared))
        secrets = make_secrets(self._spec["process"]["secret"])
        least_free = min(reply["free_bytes"] for reply in prepared)
        # An engine listens before it is known to answer well.
        fence.put_up(self._spec["name"], [self._spec["port"]], self._spec["service_user"])
        self._judge(findings_of(ask_all(self._ranks, "start", secrets=secrets, least_free=least_free)))
        self._load()
        proofs = ask_all(self._ranks, "prove") if self._workers else []
        self._judge(findings_of(proofs + ask_all(self._ranks, "settle")))
        last_good.keep(self._spec)
        # A worker takes its first look after `settle` as word that all are ready.
        self._judge(findings_of(ask_all(self._workers, "look")))
        ways = {rank.node: proof["transport"] for rank, proof in zip(self._ranks, proofs, strict=False)}
        fence.lift(self._spec["name"])
        self._recorder.note(state="ready", stage="", transport=ways, findings=self._cautions)

    def _look(self, health: Health) -> list[Reply]:
        """A worker that falls silent is lost, unless the engine shows that it is only slow."""
        asked_at, limit = time.monotonic(), self._checks["healing"]["peer_timeout"]
        looks = [begin(rank, "look") for rank in self._ranks]
        while self._workers and wait(looks, min(1, limit / 4)).not_done:
            health.ask_now()
            self._judge(findings_of(look.result() for look in looks if look.done()))
            if time.monotonic() - max(asked_at, health.last_progress) > limit:
                for worker in self._workers:
                    worker.give_up_if_silent(f"silent for serving_peer_timeout, {limit:g} s")
        return [look.result() for look in looks]

    def watch(self) -> None:
        """Until it fails."""
        has_slots = "ollama" in self._spec and self._spec["task"] == "chat"
        sparing = Sparing(self._spec, lambda: self._own.log.ollama_requests) if has_slots else None
        health, last_work = Health(self._spec, sparing=sparing), None
        health.begin()
        try:
            while True:
                time.sleep(WATCH_SECONDS)
                replies = self._look(health)
                if (work := [reply.get("compiler_work") for reply in replies]) != last_work:
                    last_work = work
                    health.note_sign()
                self._judge(findings_of(replies) or health.findings())
        finally:
            health.end()

    def stop(self, *, has_failed: bool) -> list[Finding]:
        """Returns the outages on any node that may explain a failure.

        The head stops first: SGLang's workers ignore the signal, and wait for it.
        """
        self._is_ending = True
        own = begin(self._own, "stop", seconds=ABRUPT_SECONDS if has_failed else STOP_SECONDS)
        while wait([own], WATCH_SECONDS).not_done:
            # Their leases must outlast the head's last requests.
            for worker in () if has_failed else self._workers:
                begin(worker, "look")
        replies = [own.result()]
        for worker in self._workers if has_failed else ():
            # It stops its rank by itself once the session has ended.
            worker.give_up_if_silent("it did not reply before the stop", after=1)
        replies += ask_all(self._workers, "stop", seconds=ABRUPT_SECONDS if has_failed else STOP_SECONDS // 3)
        for worker in self._workers:
            worker.close()
        # A worker that was given up just now may only have been slow to reply.
        return [one for one in outages.among(findings_of(replies)) if one["name"] != "rank_unreachable"]
