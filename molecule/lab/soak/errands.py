"""The commands that admins run during a fault, and the keys that those leave."""

import random
import signal
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import openai

from sparkrig import InputError

from ..clients import Gateway
from ..commands import Controller, Kill, Outcome
from ..machine import LabError

KILLED_SHARE = 0.5


@dataclass(frozen=True)
class Step:
    """A command, and perhaps the signal that it gets when a share of its usual time has passed."""

    words: tuple[str, ...]
    signal: signal.Signals | None
    share: float

    @classmethod
    def drawn(cls, chance: random.Random, *words: str) -> "Step":
        sent = chance.choice((signal.SIGKILL, signal.SIGINT))
        return cls(words, sent if chance.random() < KILLED_SHARE else None, chance.uniform(0.2, 1))


@dataclass
class Admins:
    """Two of them, each with a copy of the inventory."""

    controllers: Sequence[Controller]
    gateway: Gateway
    note: Callable[[str], None]
    # Keys by name. While a command is at work on one, it is in neither.
    made: dict[str, str] = field(default_factory=dict)
    revoked: dict[str, str] = field(default_factory=dict)
    # Set once the round's fault is over.
    is_mended: threading.Event = field(default_factory=threading.Event)
    # By command. These are first guesses; each command that succeeds replaces its own.
    usual_seconds: dict[str, float] = field(default_factory=lambda: {"key": 4, "stop": 8, "start": 15, "up": 20})
    kills: int = 0

    def _run(self, controller: Controller, step: Step, kill: Kill | None = None) -> Outcome:
        outcome = controller.run(*step.words, kill=kill)
        self.note(str(outcome))
        if outcome.kill:
            self.kills += 1
        elif outcome.ok:
            self.usual_seconds[step.words[0]] = outcome.seconds
        return outcome

    def _see_through(self, controller: Controller, step: Step, is_done: Callable[[], bool] = lambda: False) -> None:
        """A killed command is repeated at once. One that the fault makes fail, and that says so, is repeated after it.

        A repeat may refuse because the first try got through, which `is_done` tells.
        """
        kill = Kill(step.signal, step.share * self.usual_seconds[step.words[0]]) if step.signal else None
        outcome = self._run(controller, step, kill)
        if outcome.kill and not outcome.ok:
            outcome = self._run(controller, step)
        if outcome.ok:
            return
        self.is_mended.wait()
        outcome = self._run(controller, step)
        if not (outcome.ok or is_done()):
            raise LabError(f"with the fault over, {outcome}")

    def run(self, *steps: Step) -> None:
        for step in steps:
            self._see_through(self.controllers[0], step)

    def add_key(self, admin: int, step: Step) -> None:
        controller, name = self.controllers[admin], step.words[-1]

        def works() -> bool:
            try:
                return self.gateway.admits(controller.key(name))
            except InputError:
                return False

        self._see_through(controller, step, works)
        self.made[name] = controller.key(name)

    def revoke_key(self, admin: int, step: Step) -> None:
        name = step.words[-1]
        key = self.made.pop(name)
        self._see_through(self.controllers[admin], step, lambda: not self.gateway.admits(key))
        self.revoked[name] = key

    def check_revoked_keys(self) -> None:
        """It holds during a fault too, when the gateway may give no verdict."""
        for name, key in list(self.revoked.items()):
            try:
                if self.gateway.admits(key):
                    raise LabError(f"the revoked key {name} works again")
            except openai.APIConnectionError:
                return

    def check_keys(self) -> None:
        if lost := [name for name, key in self.made.items() if not self.gateway.admits(key)]:
            raise LabError(f"these keys were reported made, and do not work: {', '.join(lost)}")
        if back := [name for name, key in self.revoked.items() if self.gateway.admits(key)]:
            raise LabError(f"these keys were reported revoked, and work: {', '.join(back)}")
