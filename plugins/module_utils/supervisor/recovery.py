"""What a head does when an attempt has ended: wait, start again, go back to the last good spec, or give up."""

import random
import time
import traceback

from ..findings import Finding, describe_all, faults, finding
from ..serving import last_good, states
from ..serving import spec as specs
from ..serving.spec import Spec, peers_of
from ..serving.states import Incident, Recorder, State
from . import outages
from .head import FailedError, Head, OutageError, WorkerDiedError, outage_of
from .termination import Termination

# The unit restarts after any other exit code.
GAVE_UP = 78
PEER_RETRY_SECONDS = 3
LONGEST_DELAY_SECONDS = 900


def delay_before(restart: int, first_delay: float) -> float:
    """The first restart comes at once."""
    return min(LONGEST_DELAY_SECONDS, first_delay * 2 ** min(restart - 2, 16)) if restart > 1 else 0


def _findings_of(spec: Spec, error: Exception) -> list[Finding]:
    if isinstance(error, FailedError):
        return error.findings
    if isinstance(error, OSError) and error.errno in outages.NO_SPACE:
        return [outages.unwritable(spec["node"], error)]
    traceback.print_exception(error)
    return [finding("engine_failed", spec["node"], f"the supervisor of {spec['name']}: {error!r}", "it serves")]


def _has(found: list[Finding], name: str) -> bool:
    return any(one["name"] == name for one in faults(found))


class Recovery:
    def __init__(self, spec: Spec, recorder: Recorder, termination: Termination) -> None:
        self._name, self._recorder, self._termination = spec["name"], recorder, termination
        # Someone waits for the outcome of the first start, and would rather hear of a failure than see it repeated.
        self._is_awaited = states.is_start_by_hand(recorder.last)
        # Why the last attempt ended. It is not held against the engine until the link has proved sound.
        self._unjudged: list[Finding] = []
        # Whether a worker's death would explain something: an attempt has ended, or it has died before.
        self._is_death_counted = False
        self._known_deaths: set[tuple[str, str]] = set()
        # Whether the state's incident is of the failure that is being dealt with.
        self._is_incident_open = False
        if recorder.follows_a_kill:
            if was_serving := recorder.last["state"] == "ready":
                self._refill_if_stable(spec, time.time() - recorder.last["since"])
            ended = f"the supervisor of {self._name} was killed"
            self._note_end([finding("engine_failed", spec["node"], ended, "it runs")], was_serving)

    def _refill_if_stable(self, spec: Spec, served_seconds: float) -> None:
        if served_seconds >= spec["checks"]["healing"]["stable_after"]:
            self._recorder.current["restarts"] = 0

    def _next_spec(self) -> Spec:
        spec, good = last_good.to_run(self._name), last_good.read(self._name)
        specs.refresh_checks(spec)
        if good and good["id"] == spec["id"] and not self._is_awaited:
            # A probe that was changed since may be mistaken, and nobody is there to see it fail.
            spec["checks"].update({"prompt": good["checks"]["prompt"], "expect": good["checks"]["expect"]})
        return spec

    def _note_end(self, found: list[Finding], was_serving: bool) -> None:
        print(describe_all(found), flush=True)
        self._unjudged, self._is_death_counted = found, True
        self._is_incident_open = was_serving
        news = State(state="waiting", stage="stopping all ranks", findings=[], transport={})
        if was_serving:
            news["incident"] = Incident(time=time.time(), findings=faults(found))
        self._recorder.note(**news)

    def _correct_incident(self, cause: list[Finding]) -> None:
        """What is seen first, such as an engine that exits, may only follow from the cause."""
        if self._is_incident_open:
            self._is_incident_open = False
            self._recorder.note(incident=Incident(time=self._recorder.current["incident"]["time"], findings=cause))

    def _serve(self, spec: Spec, head: Head) -> None:
        """Returns once it has failed."""
        ready_at = None
        try:
            head.launch()
            ready_at, self._is_awaited = time.monotonic(), False
            head.watch()
        except Exception as error:
            if ready_at is not None:
                self._refill_if_stable(spec, time.monotonic() - ready_at)
            self._note_end(_findings_of(spec, error), was_serving=ready_at is not None)
            if _has(self._unjudged, "rank_unreachable"):
                self._unjudged = []

    def _attempt(self, spec: Spec) -> None:
        """With an end to judge, it only checks the link. Raises what that check raises, and OutageError."""
        head, has_failed = Head(spec, self._recorder), False
        try:
            if peers_of(spec) or not self._unjudged:
                head.check_link()
                self._recorder.note(has_rebooted_for_link=False)
            if not self._unjudged:
                self._serve(spec, head)
                has_failed = True
        except OutageError as outage:
            outage.findings += self._reboot_for_link(spec, head, outage.findings)
            raise
        finally:
            with self._termination.deferred():
                causes = head.stop(has_failed=has_failed)
        if has_failed and (causes := causes or outages.among(self._unjudged)):
            self._correct_incident(causes)
            raise outage_of(causes)

    def _reboot_for_link(self, spec: Spec, head: Head, found: list[Finding]) -> list[Finding]:
        """Once, until the link has passed again."""
        is_allowed = spec["checks"]["healing"]["allow_reboot"]
        if not (is_allowed and _has(found, "rdma_13_gbits")) or self._recorder.current.get("has_rebooted_for_link"):
            return []
        self._recorder.note(stage="rebooting its nodes, to mend the link", has_rebooted_for_link=True)
        return head.reboot_all()

    def _wait_out(self, spec: Spec, outage: OutageError) -> None:
        known = [(one["name"], one["node"]) for one in self._recorder.current.get("findings", [])]
        if known != [(one["name"], one["node"]) for one in outage.findings]:
            print(describe_all(outage.findings), flush=True)
        self._unjudged = []
        self._recorder.note(state="waiting", stage=f"waiting for {outage.awaited}", findings=outage.findings)
        # Each measurement takes the link from others for a moment.
        seconds = spec["checks"]["healing"]["restart_delay"] if outage.was_measured else PEER_RETRY_SECONDS
        time.sleep(random.uniform(0.5, 1.5) * max(1, seconds))

    def _count_death(self, error: WorkerDiedError) -> list[Finding]:
        """Returns a failure to judge, unless this death is known, or is a single one that disturbed nothing."""
        if (key := (error.node, error.death["invocation"])) in self._known_deaths:
            return []
        self._known_deaths.add(key)
        is_counted, self._is_death_counted = self._is_death_counted, True
        if not is_counted:
            return []
        measured = f"the supervisor of {self._name}: {error.death['cause']}"
        cure = f"See `sparkrig logs {self._name}`, and look in the journal of {error.node} for what ends it."
        found = [finding("supervisor_died", error.node, measured, "it keeps running", cure=cure)]
        print(describe_all(found), flush=True)
        self._correct_incident(found)
        return found

    def _judge(self, spec: Spec) -> bool:
        """Returns whether to go on."""
        found, self._unjudged, healing = self._unjudged, [], spec["checks"]["healing"]
        if last_good.fallback_for(spec):
            try:
                last_good.reject(spec, faults(found))
            except OSError as error:
                self._wait_out(spec, outage_of([outages.unwritable(spec["node"], error)]))
                return True
            self._recorder.note(state="waiting", stage="going back to what last worked", restarts=0)
            return True
        spent = self._recorder.current.get("restarts", 0)
        is_hopeless = self._is_awaited or _has(found, "start_interrupted") or not last_good.is_proven(spec)
        if is_hopeless or spent >= healing["restart_budget"]:
            measured = f"{self._name} failed again after {spent} restarts"
            exhausted = [finding("restarts_exhausted", spec["node"], measured, "it keeps serving")] * (not is_hopeless)
            self._recorder.note(state="failed", stage="", findings=found + exhausted)
            return False
        self._recorder.note(restarts=spent + 1)
        if delay := delay_before(spent + 1, healing["restart_delay"]):
            stage = f"restart {spent + 1} of {healing['restart_budget']}, after a pause of {delay:g} s"
            self._recorder.note(state="waiting", stage=stage, findings=found)
            time.sleep(delay)
        return True

    def lead(self) -> int:
        """Returns the exit code."""
        installed = specs.program_version()
        # With a newer program installed, systemd starts that.
        while specs.program_version() == installed or self._unjudged:
            spec, is_to_be_judged = self._next_spec(), bool(self._unjudged)
            try:
                self._attempt(spec)
            except WorkerDiedError as error:
                if not (found := self._count_death(error)):
                    self._wait_out(spec, error)
                    continue
                self._unjudged, is_to_be_judged = found, True
            except OutageError as outage:
                self._wait_out(spec, outage)
                continue
            except Exception as error:
                if causes := outages.among(found := _findings_of(spec, error)):
                    self._wait_out(spec, outage_of(causes))
                    continue
                print(describe_all(found), flush=True)
                self._unjudged, is_to_be_judged = self._unjudged + found, True
            if is_to_be_judged and not self._judge(spec):
                return GAVE_UP
        return 0
