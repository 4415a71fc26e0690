"""Who downloads what, and who copies what from whom: each file crosses the internet once at most."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ...module_utils.models import sources
from ...module_utils.models.download import Download
from ...module_utils.models.gathering import Gathered
from ...module_utils.models.listing import Listing
from ...module_utils.models.store import Entry, Item
from ..plan import Plan
from .choice import Answered, Choice, Surveys
from .request import Request, Want
from .shortfall import items_of, targets_of, unsettled
from .steps import Transfers, copy_step, disk_findings, fetcher, no_fetcher


class _Planner:
    def __init__(
        self, plan: Plan, request: Request, surveys: Surveys, answered: Answered, gathered: Mapping[str, Gathered]
    ) -> None:
        self._plan, self._request, self._surveys, self._answered, self._gathered = (
            plan,
            request,
            surveys,
            answered,
            gathered,
        )
        self._holds = {node: dict(one["holds"]) for node, one in gathered.items()}
        self.needs: dict[str, Counter[str]] = {node: Counter() for node in surveys}
        self.transfers = Transfers(fetches=[], copies=[], findings=[])

    def _expect(self, node: str, items: Sequence[Item]) -> None:
        for item in items:
            self.needs[node]["store"] += item["size"] - self._gathered[node]["partial_bytes"].get(item["target"], 0)
            self._holds[node][item["target"]] = item["target"]

    def _download(self, want: Want, listing: Listing) -> None:
        held = {target for holds in self._holds.values() for target in holds}
        downloads = [
            Download(item=item, source=want["source"], revision=listing["revision"], path=file["path"])
            for item, file in zip(items_of(self._request, listing), listing["files"], strict=True)
            if item["target"] not in held
        ]
        if not downloads:
            return
        answers = {node: answers["models"].get(want["key"], {}) for node, answers in sorted(self._answered.items())}
        able = [
            n
            for n, one in answers.items()
            if "listing" in one and "refusal" not in one and sources.kind_of(want["source"]) != "path"
        ]
        # The node that has begun goes on.
        preferred = sorted(
            targets_of(self._request, want), key=lambda node: -sum(self._gathered[node]["partial_bytes"].values())
        )
        if node := fetcher(able, preferred, self._request):
            work = {
                "job": "download",
                "node": node,
                "needs_client": sources.kind_of(want["source"]) == "hub",
                "endpoint": self._request["endpoint"],
                "places": self._request["places"],
            }
            self.transfers["fetches"].append(
                work | {"entry": Entry(key=want["key"], listing=listing), "downloads": downloads}
            )
            self._expect(node, [download["item"] for download in downloads])
        else:
            self.transfers["findings"].append(no_fetcher(want["key"], answers, self._request))

    def _copy_to(self, receiver: str, listing: Listing) -> None:
        for sender in sorted(self._holds, key=lambda node: (-len(self._holds[node]), node)):
            holds = self._holds[sender]
            if items := [
                i
                for i in items_of(self._request, listing)
                if i["target"] in holds and i["target"] not in self._holds[receiver]
            ]:
                offered = {"files": {item["digest"]: holds[item["target"]] for item in items}}
                size = sum(item["size"] for item in items)
                self.transfers["copies"].append(
                    copy_step(self._plan, self._request, sender, receiver, size, offered, {"items": items})
                )
                self._expect(receiver, items)

    def add_model(self, want: Want, listing: Listing) -> None:
        self._download(want, listing)
        for node in targets_of(self._request, want):
            self._copy_to(node, listing)
            disks, holding = self._surveys[node]["disks"], self._surveys[node]["models"][want["key"]]
            # Ollama converts safetensors, and shares a GGUF only within one file system, and if it is not the owner's.
            holds = self._holds[node]
            is_ours = all(holds.get(i["target"]) == i["target"] for i in items_of(self._request, listing))
            is_shared = (
                listing["description"]["gguf"] and is_ours and disks["ollama"]["device"] == disks["store"]["device"]
            )
            if want["ollama_names"] and not is_shared and not holding["in_ollama"]:
                self.needs[node]["ollama"] += listing["description"]["weights_bytes"]


def transfers(
    plan: Plan, request: Request, surveys: Surveys, choice: Choice, answered: Answered, gathered: Mapping[str, Gathered]
) -> Transfers:
    planner = _Planner(plan, request, surveys, answered, gathered)
    for want, listing in unsettled(request, surveys, choice):
        planner.add_model(want, listing)
    planner.transfers["findings"] += disk_findings(planner.needs, surveys)
    return planner.transfers
