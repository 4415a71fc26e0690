"""Stand-in for the few calls of PyTorch that the test of NCCL makes. Its speed is made up."""

import time
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from . import common

BYTES_PER_SECOND = 3e9 if common.FAULT == "slow" else 24e9
_group: list[int] = []


@dataclass
class Tensor:
    size: int
    value: float

    def item(self) -> float:
        return self.value

    def __getitem__(self, _: int) -> Self:
        return self

    def min(self) -> Self:
        return self

    def max(self) -> Self:
        return self


def ones(size: int, device: str) -> Tensor:
    return Tensor(size, 1)


def init_process_group(backend: str, meeting: str, timeout: timedelta, world_size: int, rank: int) -> None:
    head, _, port = meeting.removeprefix("tcp://").partition(":")
    common.meet(head, int(port), rank, world_size)
    common.start_nccl()
    _group.append(world_size)


def all_reduce(tensor: Tensor) -> None:
    time.sleep(4 * tensor.size / BYTES_PER_SECOND)
    tensor.value *= _group[0]


def destroy_process_group() -> None:
    _group.clear()
