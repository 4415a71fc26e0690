"""Asks the Hub and registries, from one node, what there is to fetch and whether this node may."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ..findings import Finding, FindingError
from . import folders, images, library, sources
from .hub import Hub
from .listing import Listing
from .places import Places


class Question(TypedDict):
    key: str
    source: str
    revision: str
    # The node with a copy of the owner's, which is hashed if nothing else can list it.
    holder: str


class Answer(TypedDict, total=False):
    listing: Listing
    owners: Listing
    digest: str
    refusal: Finding


class Answers(TypedDict):
    models: dict[str, Answer]
    images: dict[str, Answer]


def _answer(node: str, places: Places, hub: Hub, question: Question) -> Answer:
    source, kind, answer = question["source"], sources.kind_of(question["source"]), Answer()
    try:
        if kind == "library":
            answer["listing"] = library.listing(source)
        elif kind == "hub":
            answer["listing"] = hub.listing(source, question["revision"])
            hub.check_access(answer["listing"])
        elif node == question["holder"]:
            answer["listing"] = folders.read_path(source, hashed=True)
    except FindingError as error:
        answer["refusal"] = {**error.finding, "node": node}
        is_fallback = kind == "hub" and node == question["holder"]
        if is_fallback and (own := folders.read_cached(source, question["revision"], places.owners(), hashed=True)):
            answer["owners"] = own
    return answer


def _image_answer(node: str, reference: str, digest: str, logins: images.Logins) -> Answer:
    try:
        return Answer(digest=images.resolve(reference, digest, logins))
    except FindingError as error:
        return Answer(refusal={**error.finding, "node": node})


def ask(
    node: str, places: Places, hub: Hub, logins: images.Logins, models: Sequence[Question], digests: Mapping[str, str]
) -> Answers:
    """`digests` are the images, each with its pinned digest or none."""
    return Answers(
        models={question["key"]: _answer(node, places, hub, question) for question in models},
        images={reference: _image_answer(node, reference, digest, logins) for reference, digest in digests.items()},
    )
