"""Puts a command line to the parser in an engine's image. That needs no weights."""

import re
from pathlib import Path

from .. import files, records
from ..command import TIMED_OUT
from ..findings import Finding, finding
from ..serving.spec import Process
from . import one_off

RECORD = "flags"
REMEMBERED = 64
SECONDS = 600
# How argparse and click refuse a command line.
_REFUSAL = re.compile(r"(?:^|\s)(?:error|Error): (.+)")
USAGE_ERROR = 2


def check(node: str, name: str, key: str, process: Process) -> list[Finding]:
    with one_off.finished("flags", process, SECONDS) as (_, outcome):
        refusals = _REFUSAL.findall(outcome.stderr)
    if outcome.code == USAGE_ERROR and refusals:
        return [finding("flags_refused", node, f"{name}: {refusals[-1][:600]}", "flags that its image knows")]
    if not outcome.ok:
        cause = f"no verdict within {SECONDS} s" if outcome.code == TIMED_OUT else outcome.complaint[-600:]
        return [finding("flags_unchecked", node, f"{name}: {cause}", "the image's parser runs")]
    passed = [*records.read_all().get(RECORD, {}).get("passed", []), key][-REMEMBERED:]
    files.write_atomically(Path(records.path_of(RECORD)), records.text_of({"passed": passed}))
    return []
