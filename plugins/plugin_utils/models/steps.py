"""The steps that bring files and images to nodes. Each is the order for a job."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ...module_utils.findings import Finding, finding
from ...module_utils.host.system import GIB
from ...module_utils.job_progress import size_text
from ...module_utils.models.offer import Route
from ..plan import Plan
from .choice import Surveys, refusal_of
from .request import Request

# What a transfer must leave free. A full disk stops Docker and the logs.
SPARE_BYTES = GIB
Work = dict[str, Any]


class Copy(TypedDict):
    offer: Work
    receipt: Work
    # The node that keeps the link's lock, as for the gate.
    lock_node: str
    # When the link's lock lapses if the controller is lost.
    seconds: int


class Transfers(TypedDict):
    fetches: list[Work]
    copies: list[Copy]
    findings: list[Finding]


def routes(plan: Plan, sender: str, receiver: str) -> list[Route]:
    """The rails that join the two, or else the management network."""
    near, far = plan["nodes"][sender], plan["nodes"][receiver]
    ends = {rail["number"]: rail["address"] for rail in far["rails"]}
    shared = [Route(sender=r["address"], receiver=ends[r["number"]]) for r in near["rails"] if r["number"] in ends]
    return shared or [Route(sender=near["management"]["address"], receiver=far["management"]["address"])]


def copy_step(plan: Plan, request: Request, sender: str, receiver: str, size: int, offered: Work, taken: Work) -> Copy:
    shared = {"routes": routes(plan, sender, receiver), "port": request["port"], "images": {}}
    return Copy(
        offer={"job": "offer", "node": sender, "files": {}, **shared, **offered},
        receipt={"job": "copy", "node": receiver, "peer": sender, "items": [], **shared, **taken},
        lock_node=min(plan["nodes"]),
        seconds=300 + size // 10**8,
    )


def fetcher(able: Sequence[str], preferred: Sequence[str], request: Request) -> str:
    return next((node for node in (*preferred, *request["in_play"]) if node in able), "")


def no_fetcher(name: str, answers: Mapping[str, Any], request: Request) -> Finding:
    able = (
        node for node, answer in answers.items() if answer.keys() & {"listing", "digest"} and "refusal" not in answer
    )
    left_out = [node for node in able if node not in request["in_play"]]
    cure = "Run again. If a node that has it is left out by --limit, include that node."
    refusal = refusal_of([answer for node, answer in answers.items() if node in request["in_play"]])
    if refusal and left_out:
        return {**refusal, "cure": f"Add {left_out[0]} to --limit: it can fetch {name}."}
    return refusal or finding("model_incomplete", "", f"{name}: no node has all its files", "one source", cure=cure)


def disk_findings(needs: Mapping[str, Counter[str]], surveys: Surveys) -> list[Finding]:
    """Folders on one file system share its room."""
    found = []
    for node, by_use in sorted(needs.items()):
        disks = surveys[node]["disks"]
        for device in sorted({disks[use]["device"] for use in +by_use}):
            uses = [use for use in +by_use if disks[use]["device"] == device]
            needed, free = sum(by_use[use] for use in uses), disks[uses[0]]["free_bytes"]
            if needed + SPARE_BYTES > free:
                measured = f"{size_text(free)} free for {' and '.join(disks[use]['path'] for use in uses)}"
                found.append(
                    finding(
                        "disk_too_small", node, measured, f"{size_text(needed)} for what is missing, and 1 GiB to spare"
                    )
                )
    return found
