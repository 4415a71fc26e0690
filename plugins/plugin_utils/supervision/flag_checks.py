"""Which command lines are still to be put to their images, and on which node."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.findings import faults, findings_of
from ...module_utils.supervisor import flag_check
from ..engines import FROM_STORE
from ..engines.from_store import digest_of
from ..models import image_logistics, run
from ..models.choice import Surveys, image_holders
from ..models.request import Request
from ..models.steps import Work
from ..plan import Plan
from ..values import BadValueError
from . import specs


def outstanding(
    decision: run.Decision,
    plan: Plan,
    facts: specs.Facts,
    request: Request,
    surveys: Surveys,
    fetched: Sequence[Mapping[str, Any]],
) -> list[Work]:
    if faults(findings_of(fetched)):
        return []
    provisions = run.provided(decision, plan, request, surveys, fetched)["deployments"]
    surveys, choice = image_logistics.after_pulls(surveys, decision["choice"], fetched)
    passed = {key for own in facts.values() for key in own["records"].get(flag_check.RECORD, {}).get("passed", [])}
    work = []
    for deployment in (one for one in plan["deployments"] if one["name"] in provisions and one["image"]):
        name, reference = deployment["name"], deployment["image"]
        group = specs.groups_of(deployment, provisions[name]["sizing"]["layout"])[0]
        try:
            head = specs.ranks_of(plan, facts, deployment, provisions[name], group)[0]
        except BadValueError:
            # The engine's role names it.
            continue
        content = choice["images"][reference]["content"]
        holders = [node for node in image_holders(reference, content, surveys) if node in request["in_play"]]
        process = FROM_STORE[deployment["engine"]].flag_check(head)
        if process and holders and (key := digest_of(process["image"], process["command"])) not in passed:
            # An image of the owner's gets sparkrig's name only at the end.
            pinned = surveys[holders[0]]["images"][reference]["pinned"]
            process["image"] = process["image"] if pinned and pinned["ours"] else reference
            work.append({"job": "check_flags", "node": holders[0], "name": name, "key": key, "process": process})
    return work
