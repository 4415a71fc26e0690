"""A cluster whose models and images are in place, for tests of what the engines are told."""

import json

import model_configs as known
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving.engine_unit import name_of
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import role_options, settings
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.lock_file import Lock
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models import memory, provisions, request
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.plan import Host, make_plan
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision import specs, work
from builders import address, sparks, unit
from lab.machine import role_default

GIB = 2**30
VARIABLES = ("store", "extra", "search_paths", "update", "verify", "memory_share", "hf_endpoint", "images", "port")
# Config and GiB of weights. Any other is like Qwen3-8B.
MODELS = {
    "Qwen/Qwen3-235B-A22B-GPTQ-Int4": (known.QWEN3_235B, 116),
    "openai/gpt-oss-120b": (known.GPT_OSS_120B, 61),
    "nvidia/Qwen3.6-35B-A3B-NVFP4": (known.QWEN3_6_35B, 22),
    "lab/smol": (known.SMOL, 1),
    "lab/novel": ({"model_type": "novel", "max_position_embeddings": 8192}, 4),
    "lab/hybrid": (known.QWEN3_8_27B, 16),
    "lab/encoder": (known.SMOL | {"model_type": "bert"}, 1),
}


def ready_sparks(names="ab"):
    facts = sparks(names)
    for number, own in enumerate(facts.values(), 10):
        address(own, f"192.168.100.{number}/24", f"192.168.101.{number}/24", mtu=9000)
        own["records"]["ssh_trust"] = {}
    return facts


def _listing(source):
    config, gib = MODELS.get(source, (known.QWEN3_8B, 15))
    header = known.SMALL_GGUF | {"architecture": "llama"} if "gguf" in source.lower() else {}
    description = {"weights_bytes": gib * GIB, "config": {} if header else config, "gguf": header}
    return {"source": source, "revision": "1" * 40, "files": [], "description": description, "defects": []}


class Served:
    def __init__(self, declared, facts=None, lock=None, hosts=None, **role_settings):
        self.declared, self.facts = declared, facts or ready_sparks()
        hosts, chosen = {node: Host() for node in self.facts} | (hosts or {}), role_options.defaults() | role_settings
        self.plan = make_plan(settings.Settings(), declared, hosts, self.facts, lock or Lock(), chosen)
        given = {name: role_default("models", name) for name in VARIABLES}
        self.request = request.make(self.plan, self.facts, list(self.facts), True, ollama_store="/ollama", **given)
        listings = {want["key"]: _listing(want["source"]) for want in self.request["models"]}
        self.choice = {
            "listings": listings,
            "descriptions": {key: listing["description"] for key, listing in listings.items()},
            "undescribed": {},
            "images": {want["reference"]: {"digest": "", "content": "c" * 32} for want in self.request["images"]},
        }
        self.sized, found = memory.judge(self.plan, self.facts, self.request, self.choice)
        self.findings = self.request["findings"] + found
        self.provided = provisions.make(self.plan, self.request, self.choice, self.sized)
        held = {
            node: {name: {"stored": "source/m:1", "is_lost": False, "findings": []} for name in declared}
            for node in self.facts
        }
        self.ollama = {"home": "/opt/ollama/1.0.0", "store": "/ollama", "timeout": 900, "reserve_gib": 4, "held": held}

    def deployment(self, name):
        return next(one for one in self.plan["deployments"] if one["name"] == name)

    def ranks(self, name):
        deployment, provision = self.deployment(name), self.provided["deployments"][name]
        group = specs.groups_of(deployment, provision["sizing"]["layout"])[0]
        return specs.ranks_of(self.plan, self.facts, deployment, provision, group)

    def work(self, engine="vllm", in_play=None):
        given = self.ollama if engine == "ollama" else self.provided
        return work.decide(self.plan, self.facts, given, engine, list(in_play or self.facts), self.declared)

    def specs(self, name):
        nodes = self.work(self.deployment(name)["engine"])["nodes"].values()
        return [service["spec"] for own in nodes for service in own["services"] if service["name"] == name]

    def running(self, engine="vllm"):
        """The facts once the work is done."""
        for node, own in self.work(engine)["nodes"].items():
            facts = self.facts[node]
            for service in own["services"]:
                name, spec = service["name"], service["spec"]["id"]
                facts["units"][name_of(name)] = unit(spec=spec)
                facts["records"][f"deployment-{name}"] = json.loads(service["record"])
                facts["records"][f"state-{name}"] = {
                    "state": "ready",
                    "spec": spec,
                    "heals": True,
                    "boot_id": facts["system"]["boot_id"],
                }
        return self.facts
