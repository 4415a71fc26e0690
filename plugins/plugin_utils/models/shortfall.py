"""What the nodes lack of the chosen models and images."""

from pathlib import Path

from ...module_utils.job_progress import size_text
from ...module_utils.models import sources, store
from ...module_utils.models.listing import Listing
from ...module_utils.models.store import Entry, Item
from .choice import Choice, Surveys, image_holders, whole_on
from .request import Request, Want, image_targets
from .steps import Work


def chosen(request: Request, choice: Choice) -> list[tuple[Want, Listing]]:
    return [(want, choice["listings"][want["key"]]) for want in request["models"] if want["key"] in choice["listings"]]


def targets_of(request: Request, want: Want) -> list[str]:
    return [node for node in want["nodes"] if node in request["in_play"]]


def items_of(request: Request, listing: Listing) -> list[Item]:
    return store.items_of(Path(request["places"]["store"]), listing)


def unsettled(request: Request, surveys: Surveys, choice: Choice) -> list[tuple[Want, Listing]]:
    return [
        (want, listing)
        for want, listing in chosen(request, choice)
        if (targets := set(targets_of(request, want)))
        and (request["verify"] or targets - set(whole_on(want, listing, surveys)))
    ]


def outstanding(request: Request, surveys: Surveys, choice: Choice) -> list[str]:
    """In words, what the nodes lack."""
    lines = []
    for want, listing in unsettled(request, surveys, choice):
        size = size_text(sum(file["size"] for file in listing["files"]))
        nodes = [node for node in targets_of(request, want) if node not in whole_on(want, listing, surveys)]
        doing = f"bring to {', '.join(nodes)}" if nodes else "verify"
        lines.append(f"{doing}: {want['key']} at {listing['revision'][:12]} ({size})")
    for reference, pin in choice["images"].items():
        holders = image_holders(reference, pin["content"], surveys)
        if nodes := [node for node in image_targets(request, reference) if node not in holders]:
            lines.append(f"bring to {', '.join(nodes)}: {reference}")
    return lines


def gatherings(request: Request, surveys: Surveys, choice: Choice) -> list[Work]:
    lacking = unsettled(request, surveys, choice)
    paths = [want["source"] for want, _ in lacking if sources.kind_of(want["source"]) == "path"]
    return [
        {
            "job": "gather",
            "node": node,
            "places": request["places"],
            "kept": [Entry(key=w["key"], listing=one) for w, one in lacking if node in targets_of(request, w)],
            "sought": [item for _, listing in lacking for item in items_of(request, listing)],
            "paths": paths,
            "afresh": request["verify"],
        }
        for node in sorted(surveys)
        if lacking
    ]
