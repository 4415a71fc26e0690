"""A report that is fit to post in a forum."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from ...module_utils import files
from ...module_utils.doctor import redaction
from ...module_utils.fabric.bandwidth import describe_measurement
from ...module_utils.findings import describe_all
from ..values import BadValueError
from . import configuration
from .diagnosis import Diagnosis
from .patients import Case

HEADING = "# sparkrig doctor\n"
LOG_LINES = 20
# These are ordinary words too, and tell nobody's identity. They are removed only where they name a user.
_COMMON = re.compile(r"[a-z]{1,2}|admin|dgx|docker|gpu|head|nvidia|ollama|root|spark(rig)?|ubuntu|user|vllm|worker")
_TROUBLE = re.compile(r"Error|ERROR|WARN|Traceback")
_HARDWARE = (
    r"(?i)(serial[ _]?(?:number|no)?\s*[=:]\s*)\S+",
    r"(?i)()\b(?:GPU-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    r"(?i)()(?<!\w)(?:[0-9a-f]{2}:){5}[0-9a-f]{2}(?!\w)",
    r"\b(enx|wlx)[0-9a-f]{12}\b",
    # These addresses hold a MAC address.
    r"(?i)\b(fe80:|f[cd][0-9a-f]{2}:)[0-9a-f]*:[0-9a-f:]+",
    r"()[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}\b",
    r"(/home/|/Users/)[^/\s]+",
)
_ADDRESS = re.compile(r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![\w:])[23][0-9a-f]{3}:[0-9a-f:]{3,}")


def _unless_private(match: re.Match[str]) -> str:
    try:
        return redaction.REMOVED if ip_address(match[0]).is_global else match[0]
    except ValueError:
        return match[0]


def _whole_words(text: str, stand_ins: dict[str, str]) -> str:
    if not stand_ins:
        return text
    words = "|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True)))
    pattern = rf"(?i)(?<![a-z0-9])(?:{words})(?![a-z])"
    text = re.sub(pattern, lambda word: stand_ins.get(word[0].lower(), "USER"), text)
    return re.sub(r"\b(node\d+)(?:\.[\w-]+)+", r"\1", text)


def scrubbed(text: str, case: Case, users: Iterable[str]) -> str:
    """Nodes get numbers, since their names may hold a user's name or part of a MAC address."""
    text = _ADDRESS.sub(_unless_private, redaction.without_secrets(text))
    for pattern in _HARDWARE:
        text = re.sub(pattern, rf"\1{redaction.REMOVED}", text)
    identities = {node.name: node.seen["identity"] for node in case.nodes}
    people = {*users, *(user for one in identities.values() for user in one["users"])} - {""}
    for name in filter(_COMMON.fullmatch, people):
        text = re.sub(rf"\b{name}(?=@)|(?<=user ){name}\b", "USER", text)
    words = dict.fromkeys(people, "USER")
    serials = (serial for one in identities.values() for serial in one["serials"] if len(serial) >= redaction.SHORTEST)
    words |= dict.fromkeys(serials, redaction.REMOVED)
    for number, name in enumerate(sorted({*identities, *case.absent}), 1):
        alias = identities[name]["host_name"] if name in identities else case.absent[name].address
        is_name = re.search("[A-Za-z]", alias)
        words |= dict.fromkeys((name, *[alias] * bool(is_name)), f"node{number}")
    return _whole_words(
        text, {word.lower(): stand_in for word, stand_in in words.items() if not _COMMON.fullmatch(word)}
    )


def _sections(case: Case, diagnosis: Diagnosis, settings: Iterable[str]) -> Iterator[tuple[str, str]]:
    yield "Findings", describe_all(diagnosis.findings) or "None."
    yield "Nodes", diagnosis.overview
    yield "Versions", "\n".join(configuration.versions(case))
    yield "Models", "\n".join(configuration.models(case)) or "None."
    yield "Settings that differ from the defaults", "\n".join(settings) or "None."
    yield "Link", "\n".join((diagnosis.link, *map(describe_measurement, diagnosis.measurements)))
    for node in case.nodes:
        yield f"Kernel log of {node.name}", "\n".join(node.seen["machine"]["kernel_log"].splitlines()[-LOG_LINES:])
        for engine in node.seen["engines"]:
            settings = "\n".join(f"{name}={value}" for name, value in sorted(engine["environment"].items()))
            yield f"Settings of {engine['name']} on {node.name}", settings
        # Other lines may hold prompts.
        logs = {one["name"]: one["log"] for one in node.seen["ended"]}
        for name, log in (logs | {one["name"]: one["log"] for one in node.seen["engines"]}).items():
            trouble = [line for line in log.splitlines() if _TROUBLE.search(line)]
            yield f"Errors of {name} on {node.name}", "\n".join(trouble[-LOG_LINES:])


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    printable = "".join(letter for letter in text if letter.isprintable() or letter == "\n")
    return f"{fence}text\n{printable}\n{fence}"


def text_of(case: Case, diagnosis: Diagnosis, users: Iterable[str], settings: Iterable[str] = ()) -> str:
    clean = partial(scrubbed, case=case, users=list(users))
    sections = ((clean(title), _fenced(clean(text))) for title, text in _sections(case, diagnosis, settings) if text)
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections)
    note = "Secrets, serial numbers, user and host names and public addresses have been removed."
    return f"{HEADING}\n{note}\n{body}"


def check_place(path: Path) -> None:
    """Only an earlier report is written over."""
    if not path.parent.is_dir():
        raise BadValueError(f"there is no folder {path.parent}", "a place for the report", "Name another file.")
    if path.exists() and not files.read_text(path).startswith(HEADING):
        raise BadValueError(f"{path} exists, and is no report", "a place for the report", "Name another file.")
