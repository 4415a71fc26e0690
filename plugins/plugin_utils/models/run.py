"""The models role's decisions, in the order in which it asks for them."""

import uuid
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ...module_utils.findings import Finding, faults, finding, findings_of
from ...module_utils.models import sources
from ...module_utils.models.store import Entry
from ...module_utils.node_facts import NodeFacts
from .. import lock_file
from ..engines import ENGINES
from ..engines.base import Sizing
from ..plan import Plan
from . import choice, image_logistics, logistics, memory, provisions, shortfall
from .choice import Answered, Choice, Surveys
from .request import Request, image_targets
from .steps import Transfers, Work

# A looped task's results. Each names its node.
Results = Sequence[Mapping[str, Any]]


class Decision(TypedDict):
    choice: Choice
    answered: Answered
    outstanding: list[str]
    gatherings: list[Work]
    sized: dict[str, Sizing]
    findings: list[Finding]


def _by_node(results: Results) -> dict[str, Any]:
    return {result["node"]: result for result in results if "node" in result}


def decide(
    plan: Plan, facts: Mapping[str, NodeFacts], request: Request, surveys: Surveys, lookups: Results
) -> Decision:
    answered = {node: result["answers"] for node, result in _by_node(lookups).items()}
    chosen = choice.choose(request, surveys, answered)
    sized, memory_findings = memory.judge(plan, facts, request, chosen)
    return Decision(
        choice=chosen,
        answered=answered,
        outstanding=shortfall.outstanding(request, surveys, chosen),
        gatherings=shortfall.gatherings(request, surveys, chosen),
        sized=sized,
        findings=chosen["findings"] + memory_findings,
    )


def transfers(decision: Decision, plan: Plan, request: Request, surveys: Surveys, gatherings: Results) -> Transfers:
    if faults(findings_of(gatherings)):
        return Transfers(fetches=[], copies=[], findings=findings_of(gatherings))
    chosen, answered = decision["choice"], decision["answered"]
    planned = logistics.transfers(plan, request, surveys, chosen, answered, _by_node(gatherings))
    pulls = image_logistics.pulls(request, surveys, chosen, answered)
    found = findings_of(gatherings) + planned["findings"] + pulls["findings"]
    by_size = sorted(planned["fetches"], key=lambda work: -sum(one["item"]["size"] for one in work["downloads"]))
    downloads = [work | {"ticket": uuid.uuid4().hex} for work in by_size]
    return Transfers(fetches=downloads + pulls["fetches"], copies=planned["copies"], findings=found)


def head_start(fetches: Sequence[Work]) -> list[Work]:
    """The downloads that run while images are pulled. A node does one at a time, its largest first."""
    if all(work["job"] != "pull" for work in fetches):
        return []
    return list({work["node"]: work for work in reversed(fetches) if work["job"] == "download"}.values())


def image_copies(decision: Decision, plan: Plan, request: Request, surveys: Surveys, fetched: Results) -> Transfers:
    return image_logistics.copies(plan, request, *image_logistics.after_pulls(surveys, decision["choice"], fetched))


def _layouts(decision: Decision, plan: Plan, locked: Mapping[str, lock_file.Layout]) -> dict[str, lock_file.Layout]:
    present = [one for one in plan["deployments"] if one["state"] != "absent" and ENGINES[one["engine"]].can_split]
    kept = {one["name"]: locked[one["name"]] for one in present if one["name"] in locked}
    chosen = {
        one["name"]: lock_file.Layout(model=one["model"], layout=sizing["layout"], nodes=list(one["machines"]))
        for one in present
        if (sizing := decision["sized"].get(one["name"]))
    }
    # A run that sized nothing, such as a pull, may have been made with deployments that could not be read.
    return kept | chosen if decision["sized"] else dict(locked)


def lock_text(decision: Decision, plan: Plan, surveys: Surveys, fetched: Results) -> str:
    """Empty if the lock file is current. An image is pinned once its content is known."""
    _, chosen = image_logistics.after_pulls(surveys, decision["choice"], fetched)
    models = {
        key: one["revision"] for key, one in chosen["listings"].items() if sources.kind_of(one["source"]) == "hub"
    }
    images = {reference: pin for reference, pin in chosen["images"].items() if pin["content"]}
    # Read again, since the fabric role may have written it.
    lock = lock_file.read(plan["lock_file"]["path"])
    pins = lock_file.Pins(models=lock.pins["models"] | models, images=lock.pins["images"] | images)
    return lock.text_pinning(pins, _layouts(decision, plan, lock.layouts))


def provided(
    decision: Decision, plan: Plan, request: Request, surveys: Surveys, fetched: Results
) -> provisions.Provided:
    _, chosen = image_logistics.after_pulls(surveys, decision["choice"], fetched)
    return provisions.make(plan, request, chosen, decision["sized"])


class Publication(TypedDict):
    entries: list[Entry]
    images: dict[str, str]
    findings: list[Finding]


def publication(decision: Decision, node: str, request: Request, surveys: Surveys, fetched: Results) -> Publication:
    """What a node has still to make current. It is empty on a rerun."""
    _, chosen = image_logistics.after_pulls(surveys, decision["choice"], fetched)
    touched = {want["key"] for want, _ in shortfall.unsettled(request, surveys, chosen)}
    entries = [
        Entry(key=want["key"], listing=listing)
        for want, listing in shortfall.chosen(request, chosen)
        if node in want["nodes"] and not want["as_stored"]
        if want["key"] in touched or surveys[node]["models"][want["key"]]["published"] != listing["revision"]
    ]
    due = Publication(entries=entries, images={}, findings=[])
    for reference, pin in (item for item in chosen["images"].items() if node in image_targets(request, item[0])):
        named, pinned = (surveys[node]["images"][reference][key] for key in ("named", "pinned"))
        is_owners = named is not None and named["content"] != pin["content"] and not named["ours"]
        is_tagged = is_owners or "@" in reference or (named is not None and named["content"] == pin["content"])
        if not (pinned and pinned["ours"] and is_tagged):
            due["images"][reference] = pin["content"]
        if is_owners:
            measured = f"{reference} is another image here; the pinned one is localhost/sparkrig:{pin['content']}"
            due["findings"].append(finding("image_tag_differs", node, measured, "one image on all nodes"))
    return due
