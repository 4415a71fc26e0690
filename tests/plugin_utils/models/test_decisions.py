"""The models role's decisions, from made-up surveys."""

from ipaddress import IPv4Interface

import pytest

import model_configs as known
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import lock_file
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models import choice, request, run, upkeep
from builders import names, plan_for, sparks
from lab.machine import role_default
from serving_builders import VARIABLES

GIB = 2**30
MODEL, OLD, NEW = "lab/model", "1" * 40, "2" * 40
CHAT = {"chat": {"engine": "ollama", "model": MODEL}}


def listing(revision=OLD, gib=8, config=known.QWEN3_8B):
    files = [{"path": f"model-{n}-of-2.safetensors", "size": gib * GIB // 2, "digest": str(n) * 64} for n in (1, 2)]
    description = {"weights_bytes": gib * GIB, "config": config, "gguf": {}}
    return {"source": MODEL, "revision": revision, "files": files, "description": description, "defects": []}


def target(number):
    return f"/var/lib/sparkrig/models/hub/models--lab--model/snapshots/{OLD}/model-{number}-of-2.safetensors"


class Run:
    def __init__(self, deployments=CHAT, lock=None, in_play="ab", **variables):
        self.facts = sparks()
        self.plan = plan_for(self.facts, deployments, lock=lock)
        given = {name: role_default("models", name) for name in VARIABLES} | {"ollama_store": "/ollama"} | variables
        self.request = request.make(self.plan, self.facts, list(in_play), True, **given)
        nothing = {"stored": [], "published": "", "owners": None, "in_ollama": None, "problem": None}
        self.surveys = {
            node: {
                "models": {want["key"]: dict(nothing) for want in self.request["models"]},
                "images": {want["reference"]: {"named": None, "pinned": None} for want in self.request["images"]},
                "disks": {
                    use: {"path": f"/{use}", "device": n, "free_bytes": 999 * GIB}
                    for n, use in enumerate(("store", "ollama", "docker"))
                },
            }
            for node in self.facts
        }

    def has(self, node, **holding):
        self.surveys[node]["models"][MODEL] |= holding

    def stores(self, node, model):
        self.has(node, stored=[{"key": MODEL, "listing": model, "whole": True}], published=model["revision"])

    def asked(self):
        return [question["revision"] for question in choice.questions(self.request, self.surveys)["models"]]

    def decide(self, **answers):
        keys = [want["key"] for want in self.request["models"]]
        lookups = [
            {"node": n, "answers": {"models": dict.fromkeys(keys, one), "images": {}}} for n, one in answers.items()
        ]
        return run.decide(self.plan, self.facts, self.request, self.surveys, lookups)

    def transfers(self, decision, holds=None, partial=None):
        gathered = [
            {"node": n, "holds": (holds or {}).get(n, {}), "partial_bytes": (partial or {}).get(n, {})}
            for n in self.facts
        ]
        return run.transfers(decision, self.plan, self.request, self.surveys, gathered)


def moves(transfers):
    fetched = [(work["node"], len(work["downloads"])) for work in transfers["fetches"]]
    return fetched + [
        (c["offer"]["node"], c["receipt"]["node"], len(c["receipt"]["items"])) for c in transfers["copies"]
    ]


ONLINE, OFFLINE = {"listing": listing()}, {"refusal": finding("hub_unreachable", "a", "no route", "")}


def test_one_node_downloads_and_its_peer_copies_over_both_rails():
    transfers = (r := Run()).transfers(r.decide(a=ONLINE, b=ONLINE))

    assert moves(transfers) == [("a", 2), ("a", "b", 2)]
    assert [route["receiver"] for route in transfers["copies"][0]["offer"]["routes"]] == [
        rail["address"] for rail in r.plan["nodes"]["b"]["rails"]
    ]


def test_the_node_that_reaches_the_hub_or_has_begun_is_the_one_that_downloads():
    r = Run()

    assert moves(r.transfers(r.decide(a=OFFLINE, b=ONLINE))) == [("b", 2), ("b", "a", 2)]
    assert moves(r.transfers(r.decide(a=ONLINE, b=ONLINE), partial={"b": {target(1): 5}}))[0] == ("b", 2)


def test_only_beside_a_pull_does_each_nodes_largest_download_get_a_head_start():
    r = Run(extra=["lab/tiny", "lab/vast"])
    sizes = {MODEL: 8, "lab/tiny": 2, "lab/vast": 16}
    answers = {name: {"listing": listing(gib=gib) | {"source": name}} for name, gib in sizes.items()}
    lookups = [
        {"node": "a", "answers": {"models": {name: answers[name] for name in (MODEL, "lab/vast")}, "images": {}}},
        {"node": "b", "answers": {"models": {"lab/tiny": answers["lab/tiny"]}, "images": {}}},
    ]
    downloads = r.transfers(run.decide(r.plan, r.facts, r.request, r.surveys, lookups))["fetches"]

    early = run.head_start([*downloads, {"job": "pull", "node": "a"}])

    assert [work["entry"]["key"] for work in downloads] == ["lab/vast", MODEL, "lab/tiny"]
    assert {work["node"]: work["entry"]["key"] for work in early} == {"a": "lab/vast", "b": "lab/tiny"}
    assert (len({work["ticket"] for work in downloads}), run.head_start(downloads)) == (3, [])


def test_halves_on_two_nodes_make_a_whole_with_no_internet():
    (r := Run()).has("a", stored=[{"key": MODEL, "listing": listing(), "whole": False}], published=OLD)

    transfers = r.transfers(r.decide(a=OFFLINE, b=OFFLINE), {"a": {target(1): "/x"}, "b": {target(2): "/y"}})

    assert (moves(transfers), transfers["findings"]) == ([("b", "a", 1), ("a", "b", 1)], [])
    assert names(r.transfers(r.decide(a=OFFLINE, b=OFFLINE))["findings"]) == [("hub_unreachable", "a")]


def test_limit_copies_from_a_peer_and_never_to_it():
    r = Run(in_play="b")

    assert moves(r.transfers(r.decide(a=ONLINE, b=ONLINE))) == [("b", 2)]
    r.stores("a", listing())
    assert moves(r.transfers(r.decide(), {"a": {target(n): target(n) for n in (1, 2)}})) == [("a", "b", 2)]


def test_only_missing_bytes_count_against_each_disk():
    r = Run()
    r.surveys["b"]["disks"]["store"]["free_bytes"] = 6 * GIB
    decision, half = r.decide(a=ONLINE), {"b": {target(1): 4 * GIB}}

    assert names(r.transfers(decision)["findings"]) == [("disk_too_small", "b")]
    assert r.transfers(decision, partial=half)["findings"] == []
    r.surveys["b"]["disks"]["ollama"] = r.surveys["b"]["disks"]["store"]
    assert names(r.transfers(decision, partial=half)["findings"]) == [("disk_too_small", "b")]


def test_a_rerun_asks_nothing_and_does_nothing():
    r = Run()
    for node in "ab":
        r.stores(node, listing())

    assert (r.asked(), r.decide()["outstanding"], r.decide()["findings"]) == ([], [], [])
    assert run.publication(r.decide(), "a", r.request, r.surveys, [])["entries"] == []


def test_the_revision_comes_from_the_lock_then_the_nodes_then_the_owner_unless_updated(tmp_path):
    lock = lock_file.Lock(str(tmp_path / "lock.yml"), pins={"models": {MODEL: NEW}, "images": {}})
    locked, remembered, owned, updated = Run(lock=lock), Run(), Run(), Run(lock=lock, update=[MODEL])
    for r in (locked, remembered, updated):
        r.has("b", published=OLD)
    for r in (locked, remembered, owned, updated):
        r.has("a", owners=listing("3" * 40))

    assert [r.asked() for r in (locked, remembered, owned, updated)] == [[NEW], [OLD], ["3" * 40], [""]]


def test_pins_and_rails_survive_each_others_writes(tmp_path):
    path = tmp_path / "hosts.lock.yml"
    r = Run(lock=lock_file.Lock(str(path)))
    path.write_text(r.plan["lock_file"]["new_text"])
    path.write_text(run.lock_text(r.decide(a=ONLINE), r.plan, r.surveys, []))
    path.write_text(lock_file.read(str(path)).text_with({"c": {"eth1": IPv4Interface("10.0.0.3/24")}}, {}))

    lock = lock_file.read(str(path))

    assert (sorted(lock.rails), lock.pins["models"]) == (["a", "b", "c"], {MODEL: OLD})
    assert run.lock_text(r.decide(a=ONLINE), r.plan, r.surveys, []) == ""


def test_deployments_are_summed_for_each_node_against_its_own_memory():
    r = Run({**CHAT, "second": {**CHAT["chat"], "nodes": "b"}})
    large = {"listing": listing(gib=40, config=known.GPT_OSS_120B)}

    assert r.decide(a=large)["findings"] == []
    r.facts["b"]["system"]["memory_kib"]["MemTotal"] = 60 * 2**20
    (found,) = r.decide(a=large)["findings"]
    assert (found["name"], found["node"]) == ("memory_exceeded", "b")
    assert "chat (weights 40.0, cache 4.8, overhead 1.0), second" in found["measured"]


def test_the_gateways_node_warns_when_its_buffers_would_not_fit_too():
    r = Run()
    # The deployment needs 45.8 GiB, and the gateway 1.1.
    for facts in r.facts.values():
        facts["system"]["memory_kib"]["MemTotal"] = int(46.3 * 2**20 / r.request["share"])

    found = r.decide(a={"listing": listing(gib=40, config=known.GPT_OSS_120B)})["findings"]

    assert [(one["name"], one["node"], one["severity"]) for one in found] == [("gateway_memory_short", "a", "warning")]


def test_what_cannot_be_sized_or_will_be_slow_warns():
    unknown, dense = listing(config={"model_type": "new"}), listing(gib=40, config=known.LLAMA_70B)
    library = Run({"chat": {"engine": "ollama", "model": "gpt-oss:20b"}})

    found = [Run().decide(a={"listing": unknown}), Run().decide(a={"listing": dense}), library.decide(a=OFFLINE)]

    assert [names(one["findings"]) for one in found] == [
        [("fit_unknown", "")],
        [("model_slow", "")],
        [("fit_unknown", "")],
    ]


def test_an_image_that_a_node_has_is_copied_and_the_owners_other_tag_stays():
    r = Run({}, images=["lab/engine:1"])
    r.surveys["a"]["images"]["lab/engine:1"]["named"] = {"content": "a" * 32, "digest": "", "size": 5, "ours": False}
    r.surveys["b"]["images"]["lab/engine:1"]["named"] = {
        "content": "b" * 32,
        "digest": "sha256:b",
        "size": 5,
        "ours": False,
    }

    (copy,) = run.image_copies(r.decide(), r.plan, r.request, r.surveys, [])["copies"]

    assert (copy["offer"]["node"], copy["receipt"]["images"]) == ("b", {"b" * 32: "lab/engine:1"})
    assert names(run.publication(r.decide(), "a", r.request, r.surveys, [])["findings"]) == [("image_tag_differs", "a")]


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"extra": [{"model": MODEL, "revison": "x"}]}, "Did you mean revision"),
        ({"extra": [{"model": MODEL, "revision": "../x"}]}, "commit, branch or tag"),
        ({"extra": [{"model": MODEL, "nodes": "c"}]}, "among a, b"),
        ({"extra": "gpt-oss:20b"}, "name the model in a deployment"),
        ({"extra": "a b"}, "owner/name"),
        ({"images": ["--privileged"]}, "an image such as"),
        ({"update": "lab/modle"}, "Did you mean lab/model"),
        ({"store": "models"}, "absolute path"),
        ({"memory_share": 80}, "0.95"),
        ({"hf_endpoint": "https://me:secret@mirror"}, "no password"),
    ],
)
def test_a_bad_variable_is_named(variables, said):
    (found,) = Run(**variables).request["findings"]

    assert (found["name"], said in str(found), "secret" in str(found)) == ("bad_setting", True, False)


def test_a_declared_model_is_not_removed_but_a_revision_that_it_has_left_is():
    stopped = {"chat": {**CHAT["chat"], "state": "stopped"}}
    plan = Run(stopped, lock=lock_file.Lock("", pins={"models": {MODEL: NEW}, "images": {}})).plan

    def refused(name, extra=()):
        return [found["measured"] for found in upkeep.removals(plan, [name], list(extra))["findings"]]

    assert (refused(MODEL), refused(f"{MODEL}@2222"), refused(f"{MODEL}@1111")) == (
        [f"{MODEL}: deployment chat"],
    ) * 2 + ([],)
    assert refused("lab/other", ["lab/other"]) == ["lab/other: models_extra"]


def test_a_library_model_goes_only_to_nodes_whose_ollama_lacks_it_and_a_typo_is_told_first():
    r = Run({"chat": {"engine": "ollama", "model": "gpt-oss:20b"}})
    (holding,) = r.surveys["a"]["models"].values()
    holding["in_ollama"] = listing()["description"]
    r.request = choice.narrowed(r.request, r.surveys)

    assert r.request["models"][0]["nodes"] == ["b"]
    assert (r.decide(a=OFFLINE)["findings"], r.decide(a=OFFLINE)["outstanding"]) == ([], [])
    assert names(r.decide(a={"refusal": finding("model_not_found", "a", "404", "")})["findings"]) == [
        ("model_not_found", "a")
    ]


def test_a_gguf_in_shards_is_refused_for_ollama_before_its_download():
    split = listing() | {"files": [{"path": f"x-0000{n}-of-00002.gguf", "size": 1, "digest": ""} for n in (1, 2)]}

    assert names(Run().decide(a={"listing": split})["findings"]) == [("model_unsuitable", "")]


def stored_on(node, revision, place="sparkrig"):
    return {"node": node, "place": place, "name": MODEL, "revision": revision}


def test_verifying_takes_each_stored_revision_where_it_lies_and_makes_none_current():
    r = Run({})
    found = [stored_on("a", OLD), stored_on("b", OLD), stored_on("b", NEW), stored_on("a", NEW, "Hugging Face")]

    every, named = (upkeep.verification(r.request, found, asked) for asked in ([], f"{MODEL}@1111"))

    assert [(want["revision"], want["nodes"]) for want in every["models"]] == [(OLD, ["a", "b"]), (NEW, ["b"])]
    r.request = named
    for survey in r.surveys.values():
        holding = {"stored": [{"key": MODEL, "listing": listing(), "whole": True}], "published": NEW}
        survey["models"] = {f"{MODEL}@{OLD}": holding | {"owners": None, "in_ollama": None, "problem": None}}
    assert [work["afresh"] for work in r.decide()["gatherings"]] == [True, True]
    assert run.publication(r.decide(), "a", r.request, r.surveys, [])["entries"] == []


def test_verifying_fetches_no_model_that_is_not_stored_and_names_one_like_it():
    asked = upkeep.verification(Run({}).request, [stored_on("a", OLD)], "Lab/Model")

    assert (asked["models"], [found["cure"] for found in asked["findings"]]) == ([], [f"Did you mean {MODEL}?"])


def test_a_node_that_the_limit_leaves_out_is_named_if_only_it_reaches_the_hub():
    r = Run(in_play="b")

    (found,) = r.transfers(r.decide(a={"listing": listing()}, b=OFFLINE))["findings"]

    assert found["cure"].startswith("Add a to --limit")


def test_a_revision_may_follow_the_name_unless_that_is_a_path():
    assert request.extras([f"{MODEL}@v1", "/srv/a@b"], "a") == [(MODEL, "v1", ["a"]), ("/srv/a@b", "", ["a"])]
