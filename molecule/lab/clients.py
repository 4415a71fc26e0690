"""Clients of the gateway, which use the `openai` package as users do and never try again."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import openai
from openai.types.chat import ChatCompletionMessageParam

QUESTION: list[ChatCompletionMessageParam] = [{"role": "user", "content": "What is the capital of France?"}]


@dataclass
class Stream:
    model: str
    began: float = field(default_factory=time.time)
    text: str = ""
    finish_reason: str = ""
    error: str = ""

    @property
    def is_whole(self) -> bool:
        return bool(self.finish_reason) and not self.error

    @property
    def is_cut(self) -> bool:
        return bool(self.text) and not self.is_whole

    @property
    def ended_silently(self) -> bool:
        """Its client has part of an answer, and no sign that more was due."""
        return not self.finish_reason and not self.error


@dataclass(frozen=True)
class Gateway:
    url: str
    key: str = field(repr=False)

    def _client(self, seconds: float, key: str = "") -> openai.OpenAI:
        return openai.OpenAI(base_url=self.url, api_key=key or self.key, max_retries=0, timeout=seconds)

    def admits(self, key: str) -> bool:
        """Raises if the gateway gives no verdict."""
        with self._client(30, key) as client:
            try:
                client.models.list()
            except openai.AuthenticationError:
                return False
        return True

    def complaint(self, model: str, seconds: float = 30) -> str:
        """Why a client gets no right answer from this deployment. It is empty if they get one."""
        with self._client(seconds) as client:
            try:
                reply = client.chat.completions.create(model=model, messages=QUESTION, temperature=0, max_tokens=24)
            except openai.APIError as error:
                return repr(error)
        text = reply.choices[0].message.content or ""
        return "" if "Paris" in text else f"it answered {text!r}"

    def read(self, stream: Stream, options: Mapping[str, Any]) -> Stream:
        """Fill in `stream` as its answer arrives. `options` go to the engine."""
        with self._client(60) as client:
            try:
                for chunk in client.chat.completions.create(
                    model=stream.model, messages=QUESTION, stream=True, extra_body=options
                ):
                    stream.text += chunk.choices[0].delta.content or ""
                    stream.finish_reason = chunk.choices[0].finish_reason or ""
            # While it reads a stream, the client lets its HTTP library's own errors through.
            except Exception as error:
                stream.error = repr(error)
        return stream

    @contextmanager
    def streaming(self, models: Sequence[str], seconds: float) -> Iterator[list[Stream]]:
        """Meanwhile a client for each of `models` asks a stand-in for answers that take so many seconds.

        The list gets each stream that has ended.
        """
        ended: list[Stream] = []
        is_over = threading.Event()

        def keep_asking(model: str) -> None:
            while not is_over.is_set():
                ended.append(stream := self.read(Stream(model), {"stand_in_seconds": seconds}))
                if not stream.is_whole:
                    is_over.wait(1)

        clients = [threading.Thread(target=keep_asking, args=(model,)) for model in models]
        for client in clients:
            client.start()
        try:
            yield ended
        finally:
            is_over.set()
            for client in clients:
                client.join()
