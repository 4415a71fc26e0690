"""Settles what each wanted model and image is, from the pins, what the nodes have, and what the Hub says."""

from collections.abc import Mapping
from typing import TypedDict

from ...module_utils.findings import Finding, finding
from ...module_utils.models import formats, sources
from ...module_utils.models.listing import Description, Listing
from ...module_utils.models.lookup import Answer, Answers, Question
from ...module_utils.models.survey import Holding, Survey
from ..lock_file import ImagePin
from .request import ImageWant, Request, Want

Surveys = Mapping[str, Survey]
Answered = Mapping[str, Answers]


class Questions(TypedDict):
    models: list[Question]
    images: dict[str, str]


class Choice(TypedDict):
    listings: dict[str, Listing]
    descriptions: dict[str, Description]
    # Why a model that is only sized could not be.
    undescribed: dict[str, str]
    images: dict[str, ImagePin]
    findings: list[Finding]


def _holdings(want: Want, surveys: Surveys) -> dict[str, Holding]:
    return {node: surveys[node]["models"][want["key"]] for node in sorted(surveys)}


def narrowed(request: Request, surveys: Surveys) -> Request:
    """Where Ollama has pulled a model already, the store does not need it."""

    def narrow(want: Want) -> Want:
        lacking = [node for node in want["nodes"] if not surveys[node]["models"][want["key"]]["in_ollama"]]
        return {**want, "nodes": lacking} if sources.kind_of(want["source"]) == "library" else want

    return {**request, "models": list(map(narrow, request["models"]))}


def _owners(want: Want, surveys: Surveys) -> dict[str, Listing]:
    """Whole copies of the owner's, those on the model's own nodes first."""
    held = sorted(_holdings(want, surveys).items(), key=lambda entry: entry[0] not in want["nodes"])
    return {node: own for node, holding in held if (own := holding["owners"]) and not own["defects"]}


def _remembered(want: Want, surveys: Surveys) -> str:
    """The revision that is settled already, if one is."""
    holdings = _holdings(want, surveys).values()
    if want["as_stored"]:
        return want["revision"]
    if sources.kind_of(want["source"]) == "library":
        # Ollama will pull whatever the tag stands for now.
        return ""
    if sources.kind_of(want["source"]) == "path" and any(one["owners"] or one["problem"] for one in holdings):
        return next((own["revision"] for own in _owners(want, surveys).values()), "")
    if sources.COMMIT.fullmatch(want["revision"]):
        return want["revision"]
    begun = [
        one["listing"]["revision"]
        for held in holdings
        for one in held["stored"]
        if one["key"] == want["key"] and one["whole"]
    ]
    return "" if want["update"] else next(filter(None, [one["published"] for one in holdings] + begun), "")


def _known(want: Want, surveys: Surveys) -> Listing | None:
    revision = _remembered(want, surveys)
    listings = [one["listing"] for holding in _holdings(want, surveys).values() for one in holding["stored"]]
    listings += list(_owners(want, surveys).values()) if sources.kind_of(want["source"]) == "path" else []
    return next((listing for listing in listings if revision and listing["revision"] == revision), None)


def whole_on(want: Want, listing: Listing, surveys: Surveys) -> list[str]:
    held = _holdings(want, surveys).items()
    return [
        node
        for node, holding in held
        for one in holding["stored"]
        if one["whole"]
        and one["listing"]["files"] == listing["files"]
        and one["listing"]["revision"] == listing["revision"]
    ]


def _local_description(want: Want, surveys: Surveys) -> Description | None:
    holdings = _holdings(want, surveys).values()
    described = [own["description"] for one in holdings if (own := one["owners"])] + [
        one["in_ollama"] for one in holdings
    ]
    return next(filter(None, described), None)


def _question(want: Want, surveys: Surveys, verify: bool) -> Question | None:
    kind, known, owners = sources.kind_of(want["source"]), _known(want, surveys), _owners(want, surveys)
    revision = _remembered(want, surveys)
    if kind == "hub" and not revision and not want["update"]:
        # The owner's own revision saves the download.
        revision = next((own["revision"] for own in owners.values()), "")
    holder = (
        "" if want["update"] else next((node for node, own in owners.items() if revision in ("", own["revision"])), "")
    )
    is_open = {
        "library": bool(want["nodes"]),
        "path": bool(want["nodes"] and holder and not known),
        "hub": verify or not (known and whole_on(want, known, surveys)),
    }
    question = Question(key=want["key"], source=want["source"], revision=revision or want["revision"], holder=holder)
    return question if is_open[kind] else None


def _image_pin(want: ImageWant, surveys: Surveys) -> ImagePin:
    """With no pin yet, an image that a node has already is taken, one from a registry first."""
    named = [image for node in sorted(surveys) if (image := surveys[node]["images"][want["reference"]]["named"])]
    if want["content"] or want["update"] or not named:
        return ImagePin(digest=want["digest"], content=want["content"])
    best = max(named, key=lambda image: (image["ours"], bool(image["digest"])))
    return ImagePin(digest=want["digest"] or best["digest"], content=best["content"])


def image_holders(reference: str, content: str, surveys: Surveys) -> list[str]:
    held = {node: surveys[node]["images"][reference] for node in sorted(surveys)}
    return [
        node for node, one in held.items() if any(i and i["content"] == content for i in (one["named"], one["pinned"]))
    ]


def questions(request: Request, surveys: Surveys) -> Questions:
    pins = {want["reference"]: _image_pin(want, surveys) for want in request["images"]}
    return Questions(
        models=[question for want in request["models"] if (question := _question(want, surveys, request["verify"]))],
        images={name: pin["digest"] for name, pin in pins.items() if not image_holders(name, pin["content"], surveys)},
    )


def refusal_of(answers: list[Answer]) -> Finding | None:
    """A node that reached the Hub has more to say than one that did not."""
    refusals = [answer["refusal"] for answer in answers if "refusal" in answer]
    return min(refusals, key=lambda found: found["name"] == "hub_unreachable", default=None)


def _defects(node: str, listing: Listing) -> Finding:
    more = f", and {len(listing['defects']) - 3} more" if len(listing["defects"]) > 3 else ""
    return finding(
        "model_incomplete", node, f"{listing['source']}: {'; '.join(listing['defects'][:3])}{more}", "a whole model"
    )


def _why_not(want: Want, surveys: Surveys, answers: list[Answer]) -> Finding:
    for node, holding in _holdings(want, surveys).items():
        if holding["problem"]:
            return holding["problem"]
        if holding["owners"] and holding["owners"]["defects"]:
            return _defects(node, holding["owners"])
    return refusal_of(answers) or finding("model_path_missing", "", want["source"], "it is on at least one node")


def _is_left_to_ollama(want: Want, answers: list[Answer]) -> bool:
    """It can log in, so it may pull what cannot be looked up. The library's own models are all public."""
    is_absent = any(answer["refusal"]["name"] == "model_not_found" for answer in answers if "refusal" in answer)
    is_typo = is_absent and want["source"].startswith(f"{sources.LIBRARY}/library/")
    return sources.kind_of(want["source"]) == "library" and not is_typo


def _ollamas_objection(listing: Listing) -> Finding | None:
    paths = [file["path"] for file in listing["files"]]
    ggufs = [path for path in paths if path.endswith(".gguf") and "mmproj" not in path and "/" not in path]
    is_importable = len(ggufs) == 1 or formats.tensor_files(paths, usual_names_only=True)
    if is_importable or sources.kind_of(listing["source"]) != "hub":
        return None
    cure = "Choose another repository or quantisation, or the same model in Ollama's library."
    weights = "a GGUF in shards or in a subfolder" if listing["description"]["gguf"] else "other weights"
    measured = f"{listing['source']}: {weights}"
    return finding(
        "model_unsuitable", "", measured, "what Ollama imports: one GGUF file, or model*.safetensors", cure=cure
    )


def _choose_model(want: Want, surveys: Surveys, answers: list[Answer], choice: Choice) -> None:
    key = want["key"]
    listing = _known(want, surveys) or next((one["listing"] for one in answers if "listing" in one), None)
    if not listing and (listing := next((one["owners"] for one in answers if "owners" in one), None)):
        why = _why_not(want, surveys, answers)["measured"]
        choice["findings"].append(
            finding("model_unconfirmed", "", f"{key} at {listing['revision']}; {why}", "the Hub's list of its files")
        )
    if description := listing["description"] if listing else _local_description(want, surveys):
        choice["descriptions"][key] = description
    if not want["nodes"] or (not listing and _is_left_to_ollama(want, answers)):
        for node, held in _holdings(want, surveys).items():
            if (own := held["owners"]) and own["defects"] and not held["in_ollama"]:
                choice["findings"].append(_defects(node, own))
        if not description:
            choice["undescribed"][key] = _why_not(want, surveys, answers)["measured"]
    elif not listing:
        choice["findings"].append(_why_not(want, surveys, answers))
    elif listing["defects"]:
        choice["findings"].append(_defects("", listing))
    elif want["ollama_names"] and (objection := _ollamas_objection(listing)):
        choice["findings"].append(objection)
    else:
        choice["listings"][key] = listing


def choose(request: Request, surveys: Surveys, answered: Answered) -> Choice:
    choice = Choice(listings={}, descriptions={}, undescribed={}, images={}, findings=[])
    for want in request["models"]:
        answers = [answered[node]["models"].get(want["key"], {}) for node in sorted(answered)]
        _choose_model(want, surveys, answers, choice)
    for image in request["images"]:
        reference, pin = image["reference"], _image_pin(image, surveys)
        answers = [answered[node]["images"].get(reference, {}) for node in sorted(answered)]
        if image_holders(reference, pin["content"], surveys):
            choice["images"][reference] = pin
        elif digest := next((answer["digest"] for answer in answers if "digest" in answer), ""):
            held = (one for survey in surveys.values() if (one := survey["images"][reference]["named"]))
            # An update that finds nothing new needs no pull.
            content = next((one["content"] for one in held if one["digest"] == digest), "")
            choice["images"][reference] = ImagePin(digest=digest, content=content)
        else:
            choice["findings"] += filter(None, [refusal_of(answers)])
    return choice
