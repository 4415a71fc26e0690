"""A cluster as the oldest supported release leaves it, and today's site.yml on it."""

import json
from dataclasses import dataclass

import pytest
import yaml

import model_configs as known
from lab import images, serving
from lab.checks import rail_addresses
from lab.machine import run
from lab.releases import OLDEST, Release
from lab.remote_hub import RemoteHub
from lab.scenarios import A
from sparkrig import Cluster

# A line of each start of a unit, of the stand-in vLLM, and of Ollama.
SIGNS_OF_A_START = {"unit": "Started sparkrig-deployment", "vllm": "Loading safetensors", "ollama": "Listening on"}
DOWNLOADS = (
    "find /var/lib/sparkrig /opt/sparkrig -type f -size +512k ! -name sparkrig-node -printf '%i %T@ %p\\n'; "
    "docker image ls --quiet --no-trunc"
)


@dataclass
class Snapshot:
    addresses: dict
    lock: dict
    # The inode and time of each large file, and the images, by node.
    downloads: dict
    # By node, deployment and kind of sign.
    starts: dict
    ports: dict


@dataclass
class Earlier:
    release: Release
    sources: set
    url: str
    keys: dict
    revoked_key: str
    snapshot: Snapshot


@pytest.fixture(scope="module")
def snapshot(lab, nodes):
    def take():
        starts, ports = {}, {}
        for node, host in nodes.items():
            for spec in host.check_output("ls /etc/sparkrig/deployments/*.json").split():
                name = spec.rpartition("/")[2].removesuffix(".json")
                ports[node, name] = json.loads(host.file(spec).content_string)["port"]
                log = host.check_output(f"journalctl --output=cat --unit={serving.unit_of(name)}")
                starts |= {(node, name, kind): log.count(sign) for kind, sign in SIGNS_OF_A_START.items()}
        return Snapshot(
            addresses={node: rail_addresses(host) for node, host in nodes.items()},
            lock=yaml.safe_load((lab.inventory / "hosts.lock.yml").read_text())["all"]["vars"]["__sparkrig_lock"],
            downloads={node: set(host.check_output(DOWNLOADS).splitlines()) for node, host in nodes.items()},
            starts=starts,
            ports=ports,
        )

    return take


@pytest.fixture(scope="module")
def hub(nodes):
    (hub := RemoteHub(nodes[A])).start()
    hub.add_like("nvidia/Qwen3.6-35B-A3B-NVFP4", known.QWEN3_6_35B)
    hub.add("lab/small", mib=1)
    return hub


@pytest.fixture(scope="module")
def earlier(lab, nodes, hub, snapshot):
    release = Release(OLDEST, lab.folder / "release")
    defaults = yaml.safe_load((release.folder / "roles/vllm/defaults/main.yml").read_text())
    serving.give_image(nodes[A], images.build("engine-vllm"), defaults["vllm_image"])
    for node in nodes:
        serving.show_memory(lab, node)
    where = ("--inventory", lab.inventory)
    release.sparkrig("up", *where)
    release.sparkrig("key", "add", "alice", *where)
    gateway = release.sparkrig("key", "add", "bob", *where)["gateway"]
    keys = {name: run("cat", path) for name, path in gateway["key_files"].items()}
    release.sparkrig("key", "revoke", "bob", *where)
    revoked_key = keys.pop("bob")
    sources = release.sources_of("stop", "held", *where)
    assert hub.served_mib() > 0
    hub.reset()
    # Only the pin keeps the next run from this commit.
    hub.add("lab/small", mib=1, seed="later")
    keys["declared"] = "a-key-from-the-inventory"
    return Earlier(release, sources, gateway["url"], keys, revoked_key, snapshot())


@pytest.fixture(scope="module")
def upgraded(lab, earlier):
    result = Cluster(lab.inventory).up()
    assert result.ok, result
    return result
