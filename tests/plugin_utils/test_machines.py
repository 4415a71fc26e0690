"""A host's name may change, and its machine stays where it is."""

import copy
from dataclasses import replace
from itertools import permutations

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import gateway
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import network
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import lock_file
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway import placement
from builders import OTHER_CAGE, RAILS, cable, plan_for, spark, sparks, unit
from serving_builders import Served, ready_sparks

DEPLOYMENTS = {
    "split": {"engine": "vllm", "model": "lab/smol", "layout": "split"},
    "copies": {"engine": "sglang", "model": "lab/smol", "layout": "replicas"},
    "chat": {"engine": "ollama", "model": "qwen3"},
}
RENAMES = [{"a": "z", "b": "b"}, {"a": "b", "b": "a"}, {"b": "0", "a": "a"}]


def with_macs(facts):
    for number, own in enumerate(facts.values()):
        own["network"]["machine"] = f"4c:bb:47:00:00:{number:02x}"
    return facts


def renamed(facts, names):
    return {new: copy.deepcopy(facts[old]) for old, new in names.items()}


def written(plan, tmp_path):
    (path := tmp_path / "sparks.lock.yml").write_text(plan["lock_file"]["new_text"])
    return lock_file.read(str(path))


def running(tmp_path):
    served = Served(DEPLOYMENTS, with_macs(ready_sparks()), lock_file.Lock(str(tmp_path / "sparks.lock.yml")))
    for engine in ("vllm", "sglang", "ollama"):
        served.running(engine)
    return served.facts, written(served.plan, tmp_path)


@pytest.mark.parametrize("has_lock_file", [True, False])
@pytest.mark.parametrize("names", RENAMES)
def test_new_names_move_no_head_and_restart_nothing(tmp_path, names, has_lock_file):
    facts, lock = running(tmp_path)

    served = Served(DEPLOYMENTS, renamed(facts, names), lock if has_lock_file else None)

    assert served.deployment("split")["nodes"] == [names["a"], names["b"]]
    assert placement.head(served.plan, served.facts) == names["a"]
    assert served.plan["lock_file"]["new_text"] == ""
    for engine in ("vllm", "sglang", "ollama"):
        assert [own["starts"] + own["stops"] for own in served.work(engine)["nodes"].values()] == [[], []]


def test_a_cluster_of_release_0_8_1_can_be_renamed_before_its_first_run(tmp_path):
    facts, lock = running(tmp_path)
    for node, own in facts.items():
        own["records"]["rails"] = {"addresses": {port: str(cidr) for port, cidr in lock.rails[node].items()}}
        for record in own["records"].values():
            record.pop("machines", None)

    served = Served(DEPLOYMENTS, renamed(facts, RENAMES[0]), replace(lock, machines={}))

    assert served.deployment("split")["nodes"] == ["z", "b"]
    assert [own["starts"] for own in served.work()["nodes"].values()] == [[], []]


def test_the_gateway_stays_on_the_node_that_has_it_though_every_record_is_lost():
    facts = sparks()
    facts["b"]["units"] |= dict.fromkeys(gateway.UNITS.values(), unit())

    assert placement.head(plan_for(facts), facts) == "b"


CABLINGS = {
    "two crossed cables": ("ab", ["a0b1", "a1b0"]),
    "ring": ("abc", ["a0b1", "b0c1", "c0a1"]),
    "switch": ("abc", ["a1b1c1"]),
}


@pytest.mark.parametrize("cabling", CABLINGS)
def test_reinstalled_and_renamed_nodes_get_their_rails_again_in_the_same_order(tmp_path, cabling):
    nodes, wires = CABLINGS[cabling]

    def rails(names, lock):
        facts = renamed(with_macs(sparks(nodes)), names)
        cages = (OTHER_CAGE, RAILS)
        ends = ([(names[w[n]], port) for n in range(0, len(w), 2) for port in cages[int(w[n + 1])]] for w in wires)
        plan = plan_for(facts, hosts=cable(facts, *ends), lock=lock)
        return plan, {old: [(r["interface"], r["cidr"]) for r in plan["nodes"][n]["rails"]] for old, n in names.items()}

    plan, before = rails({node: node for node in nodes}, lock_file.Lock(str(tmp_path / "sparks.lock.yml")))
    lock = written(plan, tmp_path)

    assert all(before.values())
    for order in permutations(nodes):
        assert rails(dict(zip(nodes, order, strict=True)), lock)[1] == before


def test_a_replacement_takes_over_by_name_and_a_newcomer_may_take_a_name_that_was_given_up(tmp_path):
    facts, lock = running(tmp_path)
    newcomer = spark(3)
    newcomer["network"]["machine"] = "4c:bb:47:00:00:99"

    replaced = plan_for({"a": newcomer, "b": facts["b"]}, lock=lock)
    joined = plan_for({"a": newcomer, **renamed(facts, RENAMES[0])}, DEPLOYMENTS, lock=lock)

    assert written(replaced, tmp_path).machines["a"] == newcomer["network"]["machine"]
    assert [one["nodes"] for one in joined["deployments"] if one["name"] == "split"] == [["z", "b"]]


def test_a_machine_is_known_by_the_permanent_mac_of_its_built_in_port(tmp_path, monkeypatch):
    devices = {
        "enP7s7": "pci/r8127",
        "enp1s0f0np0": "pci/mlx5_core",
        "enx00": "pci/usb2/r8152",
        "wlP9s9": "pci/mt7925e",
    }
    for name, place in devices.items():
        (device := tmp_path / "devices" / place / "device").mkdir(parents=True)
        (device / "driver").symlink_to(device.parent)
        (tmp_path / name).mkdir()
        (tmp_path / name / "device").symlink_to(device)
    links = [{"ifname": name, "address": "02:00:00:00:00:01"} for name in (*devices, "docker0")]
    links[0]["permaddr"] = "4c:bb:47:00:00:07"
    monkeypatch.setattr(network, "INTERFACES", tmp_path)
    monkeypatch.setattr(network, "_ip", lambda *_: links)

    assert network._machine([]) == "4c:bb:47:00:00:07"
