"""Counts the requests that Ollama shortens to fit its context. Its /v1 routes cannot be made to refuse them.

Ollama reports the commonest case, a chat that loses its oldest messages, only in its debug log. That log holds pieces
of answers, and in some releases whole prompts. So the supervisor turns it on, counts, and passes none of it on.
"""

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .. import files
from ..findings import Finding, finding

# systemd makes a deployment's folder here, and removes it when the deployment stops.
RUNTIME = Path("/run")
WARNING_DAYS = 7
# The signs are the messages of Ollama 0.24.0, in server/prompt.go, runner/*/ and llm/server.go.
_SIGNS = {
    "truncating input messages which exceed context length": "chats that lost their oldest messages",
    "truncating input prompt": "prompts that lost their start",
    "context limit hit - shifting": "times that an answer pushed out the start of its prompt",
    "llm embedding error: the input length exceeds the context length": "texts too long to embed whole",
}
# The message comes before any value, so a client's text cannot pass for one.
_RECORD = re.compile(r'time=\S+ level=(?P<level>[A-Z]+)\S* source=\S+ msg=(?:"(?P<message>[^"]*)")?')


@dataclass
class Tally:
    since: float
    latest: float = 0
    counts: dict[str, int] = field(default_factory=dict)


def _path(name: str) -> Path:
    return RUNTIME / f"sparkrig-deployment-{name}" / "truncations.json"


def _read(name: str) -> Tally | None:
    try:
        return Tally(**json.loads(files.read_text(_path(name))))
    except (ValueError, TypeError):
        return None


def _write(name: str, tally: Tally) -> None:
    # Ollama would block if its output were no longer read.
    with suppress(OSError):
        files.write_atomically(_path(name), json.dumps(asdict(tally)))


def count_and_filter(name: str, lines: Iterable[str], *, keep_debug: bool) -> Iterator[str]:
    """Count the truncations in Ollama's output, and yield the lines that may go to the journal."""
    tally = _read(name) or Tally(since=time.time())
    _write(name, tally)
    for line in lines:
        # A record may follow an unfinished line of llama.cpp's.
        record = _RECORD.search(line)
        if not record:
            yield line
            continue
        event = _SIGNS.get(record["message"] or "")
        if event:
            tally.counts[event] = tally.counts.get(event, 0) + 1
            tally.latest = time.time()
            _write(name, tally)
        if keep_debug or record["level"] not in ("DEBUG", "TRACE"):
            yield line
        elif event:
            yield f"sparkrig: Ollama reports: {record['message']}\n"


def _in_words(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))


def findings(node: str, name: str) -> list[Finding]:
    """Return the warnings for an Ollama deployment that is ready under a supervisor on this node."""
    tally = _read(name)
    if tally is None:
        return [finding("truncation_uncounted", node, f"{name}: its supervisor keeps no count", "a count")]
    if time.time() - tally.latest > WARNING_DAYS * 86400:
        return []
    counted = ", ".join(f"{event}: {count}" for event, count in tally.counts.items())
    measured = f"{name}, since {_in_words(tally.since)}: {counted}; the latest at {_in_words(tally.latest)}"
    return [finding("input_truncated", node, measured, "every request fits in the context")]
