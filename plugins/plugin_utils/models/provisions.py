"""What the role models hands on to the engines' roles."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from ...module_utils.models import images, store
from ..engines import FROM_STORE
from ..engines.base import Sizing
from ..engines.from_store import Provision
from ..plan import Plan
from .choice import Choice
from .request import Request


class Provided(TypedDict):
    # Of every started deployment whose model could be sized.
    sized: dict[str, Sizing]
    # Of those that this run is for, and that serve from the store.
    deployments: dict[str, Provision]
    # Each image's name on the nodes. One that is still to be pulled keeps its own.
    images: dict[str, str]


def make(plan: Plan, request: Request, choice: Choice, sized: Mapping[str, Sizing]) -> Provided:
    named = {
        name: images.own_name(pin["content"]) if pin["content"] else name for name, pin in choice["images"].items()
    }
    folder = request["places"]["store"]
    listings = {name: choice["listings"].get(want["key"]) for want in request["models"] for name in want["deployments"]}
    provisions = {
        one["name"]: Provision(
            sizing=sized[one["name"]],
            store=folder,
            model_folder=str(store.folder_of(Path(folder), listing)),
            image=named.get(one["image"], ""),
        )
        for one in plan["deployments"]
        if one["engine"] in FROM_STORE and one["name"] in plan["selected"] and (listing := listings.get(one["name"]))
    }
    return Provided(sized=dict(sized), deployments=provisions, images=named)
