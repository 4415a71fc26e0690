"""Plays a round of the soak, and checks what must hold during and after its fault."""

import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

from .. import harms
from ..clients import Stream
from ..commands import Controller, Outcome
from ..faults import COPIES, DEPLOYMENTS, HEADS, SPLIT, Rig, until
from ..machine import LabError
from ..scenarios import PAIR, A, B
from .errands import Admins
from .schedule import Round

BUDGET, STABLE_SECONDS = 5, 30
LIMITS = {"serving_restart_budget": BUDGET, "serving_stable_after": STABLE_SECONDS}
# The gateway finds a replica that has just become ready at its next check.
GRACE_SECONDS = 20
_ASKS_FOR_UP = re.compile(r"sparkrig up\b|site\.yml")


class Soak:
    def __init__(self, rig: Rig, controllers: Sequence[Controller], streams: Sequence[Stream]) -> None:
        self._rig, self._controller, self._streams = rig, controllers[0], streams
        self.admins = Admins(controllers, rig.gateway(), self._note)
        self._shard = harms.shard_of(rig, B)
        self._sound_shard = self._hash_of_shard()
        self._began = time.time()

    def _note(self, text: str) -> None:
        print(f"  {time.time() - self._began:4.0f} s  {text}", flush=True)

    def play(self, this: Round) -> None:
        self._let_budgets_refill()
        print(this, flush=True)
        self._began = time.time()
        try:
            self._play(this)
        except Exception as error:
            error.add_note(f"in {this}\n{self._evidence()}")
            raise
        self._note("all is well")

    def _play(self, this: Round) -> None:
        spent, containers = self._spent(), {name: self._rig.containers(name) for name in DEPLOYMENTS}
        self.admins.is_mended.clear()
        errands = self._errands(this)
        with ThreadPoolExecutor(len(errands) + 1) as pool:
            try:
                with this.kind.harm(self._rig, this.node) or nullcontext():
                    running = [pool.submit(errand) for errand in errands]
                    self._check_status_during(this)
                    self.admins.check_revoked_keys()
                if this.kind.needs_up:
                    self._run_up_if_asked()
            finally:
                self.admins.is_mended.set()
            for errand in running:
                errand.result()
        self._check_recovery(this)
        self.admins.check_keys()
        if not this.runs:
            self._check_cost(this, spent, containers)

    def _errands(self, this: Round) -> list[Callable[[], None]]:
        return [
            *(partial(self.admins.add_key, admin, step) for admin, step in this.adds),
            *(partial(self.admins.revoke_key, admin, step) for admin, step in this.revokes),
            *(partial(self.admins.run, *steps) for steps in this.runs),
        ]

    def _status(self) -> Outcome:
        self._note(str(status := self._controller.run("status")))
        return status

    def _check_status_during(self, this: Round) -> None:
        """A deployment can fail between `status` and the client's question, so only the second lie in a row counts."""
        for _ in range(2):
            if not self._status().ok:
                return
            # A run may have mended the fault.
            if this.kind.fails_status and not this.runs:
                raise LabError("`status` exited 0 while the fault lasted")
            complaints = self._rig.complaints()
            complaints.pop(this.paused, None)
            if not complaints:
                return
        raise LabError(f"`status` exited 0, and clients were not served: {complaints}")

    def _run_up_if_asked(self) -> None:
        def verdict() -> Outcome | None:
            status = self._status()
            return status if status.ok or _ASKS_FOR_UP.search(status.problems) else None

        if not until(verdict, lambda: "`status` passes, or asks for a plain `up`", 90).ok:
            self._note(str(self._controller.must("up")))

    def _check_recovery(self, this: Round) -> None:
        rig = self._rig
        for name in this.kind.restarts:
            rig.until_ready(self._began, name, A if name == SPLIT else this.node)
        rig.until_served()
        until(lambda: self._status().ok, lambda: "`status` passes, now that clients are served", GRACE_SECONDS)
        if complaints := rig.complaints():
            raise LabError(f"`status` exited 0, and clients were not served: {complaints}")
        if (engines := rig.engine_processes()) != {A: 2, B: 2}:
            raise LabError(f"each node should run two engines: {engines}")
        if self._hash_of_shard() != self._sound_shard:
            raise LabError(f"the damaged {self._shard} is served")
        for node, host in rig.hosts.items():
            if disabled := host.run("systemctl list-unit-files -q --state=disabled 'sparkrig-deployment-*'").stdout:
                raise LabError(f"`status` exited 0, and on {node} this would not start at boot: {disabled}")
        if silent := [stream for stream in self._streams if stream.ended_silently]:
            raise LabError(f"an answer was cut with no error: {silent[0]}")

    def _check_cost(self, this: Round, spent: dict[tuple[str, str], int], before: dict[str, dict[str, str]]) -> None:
        """A run resets budgets and restarts deployments, so this holds only for rounds without one."""
        for head, now in self._spent().items():
            if now > spent[head] + this.kind.cost:
                raise LabError(f"{head} spent {now - spent[head]} restarts, and {this.kind.cost} would do")
        if this.kind.needs_up:
            return
        for name, node in ((name, node) for name in DEPLOYMENTS for node in PAIR):
            is_struck = name in this.kind.restarts and (name != COPIES or node == this.node)
            if not is_struck and self._rig.containers(name)[node] != before[name][node]:
                raise LabError(f"{name} on {node} was restarted for a fault that was not its own")

    def _hash_of_shard(self) -> str:
        return str(self._rig.hosts[B].check_output("sha256sum < %s", self._shard))

    def _spent(self) -> dict[tuple[str, str], int]:
        return {head: self._rig.state(*head).get("restarts", 0) for head in HEADS}

    def _let_budgets_refill(self) -> None:
        """Faults come faster here than a budget is meant to bear. One that still runs out was spent wrongly."""
        for head in HEADS:
            state = self._rig.state(*head)
            if state.get("restarts", 0) >= BUDGET - 1:
                time.sleep(max(0, state["since"] + STABLE_SECONDS + 1 - time.time()))

    def _evidence(self) -> str:
        """The nodes' states, and what their supervisors and gateways have logged in this round."""
        shown = (
            f"tail -n+1 {harms.RECORDS}/state-*.json | tr -s ' \\n' ' '; echo; "
            f"journalctl --since=@{self._began:.0f} --unit='sparkrig-*' --no-hostname | grep -v ' key=' | tail -n 40"
        )
        return "\n".join(f"--- {node}\n{self._rig.lab.ask(node, shown)}" for node in PAIR)
