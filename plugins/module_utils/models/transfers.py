"""The long work on models and images, as jobs of the node program."""

from collections.abc import Callable, Mapping
from typing import Any

from ..job_progress import Progress
from . import copying, download, gathering, images, offer, store
from .hub import Hub
from .places import Places
from .secrets import Secrets

Work = Mapping[str, Any]
Result = Mapping[str, Any]


def _gather(work: Work, secrets: Secrets, progress: Progress) -> Result:
    places = Places.of(**work["places"])
    return gathering.gather(work["node"], places, work["kept"], work["sought"], work["paths"], work["afresh"], progress)


def _download(work: Work, secrets: Secrets, progress: Progress) -> Result:
    if work["needs_client"]:
        download.enter_environment(work["node"], work["client_version"], progress)
    store.enter(Places.of(**work["places"]).store, work["entry"])
    hub = Hub(work["endpoint"], secrets.token)
    return {"changed": True, "findings": download.download_all(work["node"], hub, work["downloads"], progress)}


def _pull(work: Work, secrets: Secrets, progress: Progress) -> Result:
    image = images.pull(work["reference"], work["digest"], secrets.logins, progress)
    return {"changed": True, "reference": work["reference"], "image": image}


def _offer(work: Work, secrets: Secrets, progress: Progress) -> Result:
    for content, name in work["images"].items():
        # It is saved under our name, so that loading it moves no tag of the peer's owner.
        images.tag(name, images.own_name(content))
    named = {content: images.own_name(content) for content in work["images"]}
    offer.serve(work["node"], offer.Offer(work["routes"], work["port"], secrets.copy, work["files"], named), progress)
    return {}


def _copy(work: Work, secrets: Secrets, progress: Progress) -> Result:
    peer = copying.Peer(work["peer"], work["routes"], work["port"], secrets.copy)
    for content, reference in work["images"].items():
        images.receive(peer, reference, content, progress)
    found = copying.copy_all(work["node"], peer, work["items"], progress) if work["items"] else []
    return {"changed": True, "findings": found}


JOBS: dict[str, Callable[[Work, Secrets, Progress], Result]] = {
    "gather": _gather,
    "download": _download,
    "pull": _pull,
    "offer": _offer,
    "copy": _copy,
}
