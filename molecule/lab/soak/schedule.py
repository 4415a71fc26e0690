"""What happens in each round. It follows from the seed alone, so that a failure can be replayed."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..faults import DEPLOYMENTS
from .errands import Step
from .kinds import Kind

# The chance of each in a round.
ADD, SECOND_ADD, REVOKE, UP, PAUSE = 0.4, 0.4, 0.3, 0.12, 0.12


@dataclass(frozen=True)
class Round:
    number: int
    kind: Kind
    node: str
    # Key commands, each with the admin who runs it.
    adds: list[tuple[int, Step]]
    revokes: list[tuple[int, Step]]
    # Runs overlap each other, and the steps of one run follow each other.
    runs: list[tuple[Step, ...]]
    # The deployment that is stopped and started again, if any.
    paused: str

    def __str__(self) -> str:
        steps = [step for _, step in self.adds + self.revokes] + [step for run in self.runs for step in run]
        commands = [" ".join(step.words) + (f" ({step.signal.name})" if step.signal else "") for step in steps]
        return f"round {self.number}: {self.kind.name} on {self.node}, with {', '.join(commands) or 'no command'}"


def _kinds(chance: random.Random, kinds: Sequence[Kind]) -> Iterator[Kind]:
    """They are dealt like cards, so that each comes about as often as its weight says."""
    deck = [kind for kind in kinds for _ in range(kind.weight)]
    while True:
        yield from chance.sample(deck, len(deck))


def rounds(seed: str, count: int, kinds: Sequence[Kind]) -> Iterator[Round]:
    chance = random.Random(seed)
    keys: list[str] = []
    for number, kind in zip(range(1, count + 1), _kinds(chance, kinds), strict=False):
        revokes, adds = [], []
        if keys and chance.random() < REVOKE:
            name = keys.pop(chance.randrange(len(keys)))
            revokes.append((chance.randrange(2), Step.drawn(chance, "key", "revoke", name)))
        for letter, likelihood in (("a", ADD), ("b", SECOND_ADD)):
            if chance.random() >= likelihood:
                break
            keys.append(f"soak-{number}{letter}")
            adds.append((chance.randrange(2), Step.drawn(chance, "key", "add", keys[-1])))
        runs: list[tuple[Step, ...]] = []
        if chance.random() < UP:
            runs.append((Step.drawn(chance, "up"),))
        paused = ""
        # While a deployment is stopped on purpose, `status` has no reason to ask for its repair.
        if chance.random() < PAUSE and not kind.needs_up:
            paused = chance.choice(list(DEPLOYMENTS))
            runs.append((Step.drawn(chance, "stop", paused), Step.drawn(chance, "start", paused)))
        yield Round(number, kind, chance.choice(kind.nodes), adds, revokes, runs, paused)
