"""The last step on a node: checks that all has arrived, and makes it what engines are given."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..findings import FindingError, finding
from . import images, store
from .places import Places
from .store import Entry


def _publish_image(node: str, reference: str, content: str) -> bool:
    named, own_name = images.inspect(reference), images.own_name(content)
    if named and named["content"] == content:
        if not named["ours"]:
            images.tag(reference, own_name)
        return not named["ours"]
    if not images.inspect(own_name):
        raise FindingError(finding("copy_failed", node, f"{reference} is not there", "it has arrived"))
    # A tag that the owner has given to another image stays theirs. A digest cannot be given.
    if "@" not in reference and (not named or named["ours"]):
        images.tag(own_name, reference)
        return True
    return False


def publish(node: str, places: Places, entries: Sequence[Entry], contents: Mapping[str, str]) -> bool:
    before = store.locations()
    for entry in entries:
        if not all(store.matches(Path(i["target"]), i) for i in store.items_of(places.store, entry["listing"])):
            measured = f"a file of {entry['key']} is missing, or changed during the run"
            raise FindingError(finding("copy_failed", node, measured, "every file verified", cure="Run again."))
        store.publish(places.store, entry["key"], entry["listing"])
    tagged = [_publish_image(node, reference, content) for reference, content in contents.items()]
    return any(tagged) or store.locations() != before
