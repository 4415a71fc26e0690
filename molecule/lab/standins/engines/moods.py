"""What a stand-in engine can be told to do while it serves, by POST /stand-in/mood with `mood` and `seconds`.

Sick: hang, nonsense, leak (it takes memory without end, so only in a virtual machine). Only busy: prompt (a long one),
queue, refuse (a queue at its limit), think (empty tokens first), compile. /health stays green through all of them.
"""

import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

MOODS = ("hang", "nonsense", "leak", "prompt", "queue", "refuse", "think", "compile")


class Engine:
    def __init__(self, workers: Sequence[socket.socket] = ()) -> None:
        self._workers, self._step = workers, threading.Lock()
        self._mood, self._until = "", 0.0
        self._steps = {"prompt": 0, "decode": 0}

    @property
    def mood(self) -> str:
        return self._mood if time.monotonic() < self._until else ""

    def take_mood(self, mood: str, seconds: float) -> None:
        self._mood, self._until = MOODS[MOODS.index(mood)], time.monotonic() + seconds
        if mood == "compile":
            subprocess.Popen(
                ["timeout", str(seconds), shutil.copy("/bin/sh", "/tmp/ptxas"), "-c", "while :; do :; done"]
            )
        elif mood in ("prompt", "queue", "refuse"):
            threading.Thread(target=self._work_for_others, args=(mood,), daemon=True).start()
        elif mood == "leak":
            threading.Thread(target=self._leak, daemon=True).start()

    def _leak(self) -> None:
        if "QEMU" not in Path("/proc/cpuinfo").read_text():
            raise RuntimeError("a container's memory is the developer's")
        kept = []
        while self.mood == "leak":
            kept.append(b"x" * 2**26)

    def _work_for_others(self, mood: str) -> None:
        while self.mood == mood:
            self.step("prompt" if mood == "prompt" else "decode")
            time.sleep(0.5)

    def step(self, kind: str = "decode") -> None:
        """Like a collective, it waits for ever for a worker that is dead or frozen."""
        with self._step:
            for worker in self._workers:
                try:
                    worker.sendall(b".")
                    is_lost = not worker.recv(1)
                except OSError:
                    is_lost = True
                if is_lost:
                    threading.Event().wait()
            self._steps[kind] += 1

    def wait_for_turn(self) -> None:
        while self.mood in ("hang", "prompt", "queue", "compile"):
            time.sleep(0.1)
        self.step()

    def tokens(self, answer: str) -> Iterator[str]:
        self.wait_for_turn()
        while self.mood == "think":
            yield ""
            time.sleep(0.5)
        yield "!" * 64 if self.mood == "nonsense" else answer

    def vllm_metrics(self) -> str:
        """A prompt that is still being read shows only in the cache."""
        values = {
            "generation_tokens_total": self._steps["decode"],
            "prompt_tokens_total": 0,
            "kv_cache_usage_perc": self._steps["prompt"] / 1e6,
        }
        return "".join(f'vllm:{name}{{engine="0"}} {float(value)}\n' for name, value in values.items())


def follow(head: socket.socket) -> None:
    """A worker's part of each step. It does not notice that its head has gone."""
    while head.recv(1):
        head.sendall(b".")
    threading.Event().wait()
