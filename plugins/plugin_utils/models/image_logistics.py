"""Which node pulls an image, and which get it from a peer."""

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from ...module_utils.models import images
from ..plan import Plan
from .choice import Answered, Choice, Surveys, image_holders
from .request import Request, image_targets
from .steps import Transfers, copy_step, disk_findings, fetcher, no_fetcher


def pulls(request: Request, surveys: Surveys, choice: Choice, answered: Answered) -> Transfers:
    planned = Transfers(fetches=[], copies=[], findings=[])
    for reference, pin in choice["images"].items():
        targets = image_targets(request, reference)
        if targets and not image_holders(reference, pin["content"], surveys):
            answers = {node: answers["images"].get(reference, {}) for node, answers in sorted(answered.items())}
            if node := fetcher([node for node, one in answers.items() if "digest" in one], targets, request):
                planned["fetches"].append(
                    {"job": "pull", "node": node, "reference": reference, "digest": pin["digest"]}
                )
            else:
                planned["findings"].append(no_fetcher(reference, answers, request))
    return planned


def after_pulls(surveys: Surveys, choice: Choice, fetched: Sequence[Mapping[str, Any]]) -> tuple[Surveys, Choice]:
    surveys, choice = deepcopy(surveys), deepcopy(choice)
    for result in (result for result in fetched if "image" in result):
        image: images.Image = result["image"]
        surveys[result["node"]]["images"][result["reference"]]["pinned"] = image
        choice["images"][result["reference"]]["content"] = image["content"]
    return surveys, choice


def copies(plan: Plan, request: Request, surveys: Surveys, choice: Choice) -> Transfers:
    """Once they are pulled: only then are their content and size known."""
    planned, needs = [], {node: Counter[str]() for node in surveys}
    for reference, pin in choice["images"].items():
        content, holders = pin["content"], image_holders(reference, pin["content"], surveys)
        if not holders:
            continue
        holding = surveys[holders[0]]["images"][reference]
        image = next(one for one in (holding["pinned"], holding["named"]) if one and one["content"] == content)
        name = images.own_name(content) if image["ours"] else reference
        for node in (node for node in image_targets(request, reference) if node not in holders):
            planned.append(
                copy_step(
                    plan,
                    request,
                    holders[0],
                    node,
                    image["size"],
                    {"images": {content: name}},
                    {"images": {content: reference}},
                )
            )
            needs[node]["docker"] += image["size"]
    return Transfers(fetches=[], copies=planned, findings=disk_findings(needs, surveys))
