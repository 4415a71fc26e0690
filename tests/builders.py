"""Synthetic facts of a new Spark with one cable in its outer cage, for tests to bend."""

from ansible_collections.sparkrig.cluster.plugins.module_utils.host.units import WATCHED
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import settings
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.lock_file import Lock
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.plan import Host, make_plan

RAILS = ("enp1s0f1np1", "enP2p1s0f1np1")
OTHER_CAGE = ("enp1s0f0np0", "enP2p1s0f0np0")


def unit(**state):
    running = {"exists": True, "active": True, "starting": False, "enabled": True, "declined": False}
    return {**running, "spec": "", "drop_ins": [], **state}


def interface(*addresses, **state):
    defaults = {"mtu": 1500, "enabled": True, "carrier": True, "index": 3, "carrier_changes": 2, "master": ""}
    return {"addresses": list(addresses), **defaults, **state}


def _port(name):
    return {
        "device": "roce" + name.removeprefix("en")[:-3],
        "interface": name,
        "cage": name[-2:],
        "pci_address": "",
        "active": name in RAILS,
        "link_gbits": 200.0,
        "pcie_width": 4,
        "gids": [],
        "users": [],
    }


def _account(name, home, number):
    return {"name": name, "exists": True, "home": home, "groups": [], "public_key": f"ssh-ed25519 {name}{number}"}


def spark(number):
    ours = ("docker.service", "NetworkManager.service", "systemd-timesyncd.service")
    return {
        "system": {
            "name": "Ubuntu 24.04",
            "architecture": "aarch64",
            "kernel": "6.17.0-1032-nvidia",
            "boot_id": f"boot-{number}",
            "memory_kib": {"MemTotal": 127598608, "CmaTotal": 131072, "CmaFree": 60000},
            "free_bytes": {"/var/lib/sparkrig": 2**40},
            "boot_target": "graphical.target",
            "releases": [],
            "owner_nccl_settings": {},
        },
        "gpu": {"gpus": [{"name": "NVIDIA GB10", "driver": "580.178.04", "memory_mib": None}], "error": ""},
        "packages": {"installed": "netplan.io systemd-timesyncd", "held": []},
        "units": {
            name: unit() if name in ours else unit(exists=False, active=False, enabled=False) for name in WATCHED
        },
        "accounts": {
            "login": _account("me", "/home/me", number),
            "service": _account("sparkrig", "/var/lib/sparkrig/home", number),
            "gpu_groups": [],
            "host_keys": [f"ssh-ed25519 host{number}"],
            "ssh_port": 22,
        },
        "docker": {
            "installed": True,
            "client": "/usr/bin/docker",
            "containers": [],
            "config": {"error": "", "logs_bounded": False, "nvidia_runtime": False, "live_restore": False},
            "toolkit": True,
            "cdi": True,
        },
        "network": {
            "interfaces": {
                "enP7s7": interface(f"192.0.2.{number}/24"),
                **{name: interface() for name in RAILS},
                **{name: interface(carrier=False) for name in OTHER_CAGE},
            },
            "routes": [
                {"destination": "default", "interface": "enP7s7"},
                {"destination": "192.0.2.0/24", "interface": "enP7s7"},
            ],
            "machine": "",
            "listeners": [],
            "users": {},
            "ssh_address": f"192.0.2.{number}",
        },
        "rdma": [_port(name) for name in (*OTHER_CAGE, *RAILS)],
        "netplan": {"ours": "", "owner_files": [], "unconfirmed": False},
        "hotplug": {"armed": True, "set_aside": False, "live": 1},
        "ufw": {"enabled": False, "ours": [], "owners": []},
        "sending_gbits": {},
        "records": {},
        "keys": {},
        "missing_models": [],
        "running_settings": {},
        "program": "",
        "clock": {"started": 0.0, "finished": 0.0, "lead": [-0.2, 0.2]},
    }


def sparks(names="ab"):
    return {name: spark(number) for number, name in enumerate(names, 1)}


def address(facts, *cidrs, mtu=1500):
    for name, cidr in zip(RAILS, cidrs, strict=False):
        facts["network"]["interfaces"][name] |= {"addresses": [cidr], "mtu": mtu}


def cable(facts, *wires):
    """Plugs in these wires, each a list of (node, interface) that hear each other. Returns the surveyed hosts."""
    heard = {node: {} for node in facts}
    for own in facts.values():
        for name in (*RAILS, *OTHER_CAGE):
            own["network"]["interfaces"][name]["carrier"] = False
    for wire in wires:
        for node, name in wire:
            facts[node]["network"]["interfaces"][name]["carrier"] = True
            heard[node][name] = [list(end) for end in wire if end != (node, name)]
    return {node: Host(survey={"token": "t", "node": node, "heard": heard[node]}) for node in facts}


def plan_for(facts, deployments=None, hosts=None, lock=None, **given):
    parsed, found = settings.parse(given)
    assert found == []
    return make_plan(parsed, deployments, {name: Host() for name in facts} | (hosts or {}), facts, lock or Lock())


def names(findings):
    return [(found["name"], found["node"]) for found in findings]
