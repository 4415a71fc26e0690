"""The controller's part in a change of keys. The gateway's node has the last word, in module_utils/key_store.py."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...module_utils.findings import Finding, FindingError, finding
from ...module_utils.key_book import KeyBook
from ...module_utils.key_store import Request
from . import keys
from .entrance import Entrance
from .keyring import Keyring


def gathered(ring: Keyring, of_nodes: Iterable[Mapping[str, Any]]) -> KeyBook:
    """Merge the nodes' books with this controller's. The names of the first win."""
    book = KeyBook()
    for record in of_nodes:
        book = book.merged(KeyBook.of_record(record) or KeyBook())
    return book.merged(ring.book())


def _unkept(ring: Keyring, error: OSError) -> Finding:
    return finding("keys_not_kept", "", f"{ring.folder}: {error.strerror}", "it can be written")


def remember(ring: Keyring, book: KeyBook, notes: Mapping[str, Any]) -> list[Finding]:
    try:
        ring.follow(book, notes)
    except OSError as error:
        return [_unkept(ring, error)]
    return []


def for_a_run(
    ring: Keyring, known: KeyBook, notes: Mapping[str, Any], *, for_page: bool
) -> tuple[KeyBook, list[Finding]]:
    """Make a new gateway's first key, and the chat page's if this controller has none to hand to it."""
    found = remember(ring, known, notes)
    needed = []
    if not (known.made or known.declared or known.revoked):
        needed.append(keys.FIRST)
    if for_page and keys.OF_THE_PAGE not in ring.book().made:
        needed.append(keys.OF_THE_PAGE)
    try:
        made = {name: ring.make(name, known) for name in needed}
    except OSError as error:
        return known, [_unkept(ring, error)]
    return known.merged(KeyBook(made)), found


def request_for(ring: Keyring, known: KeyBook, add: Sequence[str], revoke: Sequence[str], *, check: bool) -> Request:
    """Return what `key add` or `key revoke` asks of the gateway's node."""
    added = {}
    for name in map(keys.checked_name, add):
        try:
            added[name] = keys.digest_of(keys.new_key()) if check else ring.make(name, known, is_pending=True)
        except OSError as error:
            raise FindingError({**_unkept(ring, error), "severity": "fault"}) from None
    return Request(known=known.record, add=added, revoke=list(revoke))


def revoked_though_declared(book: KeyBook) -> list[Finding]:
    return [
        finding("key_revoked", "", f"gateway_keys.{name}", "a key that works")
        for name, digest in book.declared.items()
        if digest in book.revoked
    ]


def entrance_of(ring: Keyring, place: Mapping[str, Any], admitted: Mapping[str, str]) -> Entrance:
    """`admitted` has the names of the keys in force, by digest."""
    kept = {keys.digest_of(key): str(ring.path_of(name)) for name, key in ring.keys().items()}
    files = {name: kept[digest] for digest, name in admitted.items() if digest in kept}
    return Entrance(node=place["node"], url=place["url"], keys=sorted(admitted.values()), key_files=files)
