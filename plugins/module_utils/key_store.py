"""A node's copy of the key book. It changes only under a lock, and on the gateway's node takes effect at once."""

import fcntl
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypedDict

from . import files, gateway, managed_files, records
from .findings import Finding, FindingError, finding
from .host import units
from .key_book import KeyBook
from .waiting import wait_until

LOCK = Path("/run/sparkrig-keys.lock")
PLACE = ("node", "port", "inner_port", "url")
ANSWER_SECONDS = 15


class Request(TypedDict, total=False):
    # A key book in the form of its record, to merge with the node's.
    known: dict[str, Any]
    # Digests by name. They replace the declared keys.
    declared: dict[str, str]
    # Digests by name. A name that another key has is refused.
    add: dict[str, str]
    revoke: list[str]
    place: dict[str, Any]


@contextmanager
def locked(*, wait: bool = True) -> Iterator[None]:
    """It is held for a change of keys or a reload, and never for a whole run."""
    LOCK.touch(0o600)
    with LOCK.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def read() -> KeyBook:
    record, copy = records.read(gateway.RECORD), KeyBook.of_map(files.read_text(gateway.KEYS))
    book = KeyBook.of_record(record)
    if book is None:
        return copy.merged(KeyBook(made={name: digest for digest, name in (in_force() or {}).items()}))
    if "declared" not in record:
        # Release 0.8.1 kept the declared keys only in HAProxy's file.
        others = {name: digest for digest, name in copy.admitted.items() if digest not in book.made.values()}
        # There, declaring a made key's name put that key out of use.
        replaced = frozenset(digest for name, digest in book.made.items() if name in others)
        book = replace(book, declared=others, revoked=book.revoked | replaced)
    return book.merged(KeyBook(revoked=copy.revoked))


def read_place() -> dict[str, Any]:
    return {key: value for key, value in records.read(gateway.RECORD).items() if key in PLACE}


def _refusal(measured: str, expected: str, cure: str) -> FindingError:
    return FindingError(finding("bad_setting", "", measured, expected, cure=cure))


def _check_changes(book: KeyBook, add: Mapping[str, str], revoke: Sequence[str]) -> None:
    names = sorted(book.admitted.values())
    for name in revoke:
        if name not in (*names, *book.revoked_names, *book.once_declared.values()):
            close = get_close_matches(name, names, n=1)
            cure = f"Did you mean {close[0]}?" if close else "Name one of those."
            raise _refusal(f"there is no key {name!r}", f"one of {', '.join(names)}", cure)
    for name, digest in add.items():
        if digest in book.revoked:
            raise _refusal(f"the key {name} was revoked while it was made", "a key that works", "Add it again.")
        if digest not in book.admitted and (name in names or name in book.declared):
            raise _refusal(f"there is a key {name} already", "a new name", "To replace it, revoke it first.")


def updated(book: KeyBook, request: Request) -> KeyBook:
    book = book.declaring(request.get("declared", book.declared))
    book = book.merged(KeyBook.of_record(request.get("known", {})) or KeyBook())
    add, revoke = request.get("add", {}), request.get("revoke", [])
    _check_changes(book, add, revoke)
    return book.revoking(revoke).merged(KeyBook(made=add))


def _texts(book: KeyBook, place: Mapping[str, Any], *, for_haproxy: bool) -> dict[Path, str]:
    """The record comes first, since HAProxy's file is made again from it."""
    texts = {Path(records.path_of(gateway.RECORD)): records.text_of({**place, **book.record})}
    if for_haproxy:
        texts[gateway.KEYS] = book.map_text
    return texts


def write(book: KeyBook, place: Mapping[str, Any], *, for_haproxy: bool, check: bool = False) -> bool:
    """Write the files and enter them in the ledger. Call it under the lock."""
    changes = [
        managed_files.ensure(path, text, block=False, mode=0o600, owner="root", check=check)
        for path, text in _texts(book, place, for_haproxy=for_haproxy).items()
    ]
    return any(change.changed for change in changes)


def _store(node: str, book: KeyBook, place: Mapping[str, Any]) -> list[Finding]:
    """Write what can be written. A damaged ledger or a full disk must not hold up a revocation."""
    found = []
    for path, text in _texts(book, place, for_haproxy=gateway.is_here()).items():
        try:
            if files.read_text(path) != text:
                files.write_atomically(path, text, 0o600)
        except OSError as error:
            found.append(finding("keys_not_stored", node, f"{path}: {error.strerror}", "it can be written"))
    return found


def in_force() -> dict[str, str] | None:
    """Return the names of the keys that the running gateway admits, by digest, or None if it does not answer."""
    reply = gateway.ask(gateway.SOCKETS, "gateway", f"show map {gateway.KEYS}")
    rows = (line.split(" ", 2) for line in reply.splitlines() if line.startswith("0x"))
    return {row[1]: "".join(row[2:]) for row in rows} if reply else None


def _is_stopped() -> bool:
    state = units.read(gateway.UNIT)[gateway.UNIT]
    return not (state["active"] or state["starting"])


def enforce(node: str, book: KeyBook) -> list[Finding]:
    """Give the running gateway these keys. A reload would leave an old process that still has the old ones."""

    def is_done() -> bool:
        running = in_force()
        if running is None:
            return _is_stopped()
        for digest, _ in running.items() - book.admitted.items():
            gateway.ask(gateway.SOCKETS, "gateway", f"del map {gateway.KEYS} {digest}")
        for digest, name in book.admitted.items() - running.items():
            gateway.ask(gateway.SOCKETS, "gateway", f"add map {gateway.KEYS} {digest} {name}")
        return in_force() == book.admitted

    if not wait_until(is_done, ANSWER_SECONDS):
        measured = f"{gateway.UNIT} does not answer; the keys take effect when it restarts"
        return [finding("gateway_down", node, measured, "it takes the keys")]
    if in_force() is None:
        stopped = finding("gateway_down", node, f"{gateway.UNIT} is not running", "it runs")
        return [{**stopped, "severity": "warning"}]
    return []


def apply(node: str, request: Request, *, check: bool) -> dict[str, Any]:
    """Merge a request into this node's book, and return the book, its place and the keys in force."""
    if check:
        before = read()
        book = updated(before, request) if request else before
        return _described(book) | {"changed": book != before}
    with locked():
        before = read()
        book = updated(before, request)
        found = _store(node, book, request.get("place") or read_place())
        if gateway.is_here():
            found += enforce(node, book)
    return _described(book) | {"changed": book != before, "findings": found}


def _described(book: KeyBook) -> dict[str, Any]:
    running = in_force() if gateway.is_here() else None
    return {
        "book": book.record,
        "place": read_place(),
        "has_gateway": gateway.is_here(),
        "admitted": book.admitted if running is None else running,
    }


def restore(_: str) -> None:
    """Mend HAProxy's file before the gateway starts. Whoever holds the lock is about to do that."""
    with suppress(BlockingIOError), locked(wait=False):
        if files.read_text(gateway.KEYS) != (text := read().map_text):
            files.write_atomically(gateway.KEYS, text, 0o600)


def troubles(node: str) -> list[Finding]:
    """Name a running gateway that refuses a good key, admits another, or has none."""
    if not gateway.is_here():
        return []
    with locked():
        running, wanted = in_force(), read().admitted
    if running is None:
        return []
    if running.keys() != wanted.keys():
        refused = [f"refuses {wanted[digest]}" for digest in wanted.keys() - running.keys()]
        admitted = [f"admits {running[digest]}" for digest in running.keys() - wanted.keys()]
        return [finding("keys_not_in_force", node, f"it {', '.join(sorted(refused + admitted))}", "the keys on record")]
    if not running:
        return [{**finding("gateway_has_no_key", node, "none", "at least one"), "severity": "fault"}]
    return []
