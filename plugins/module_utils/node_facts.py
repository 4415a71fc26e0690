"""Everything that the plan needs to know about a node, read in one go and without changing it."""

import hashlib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict

from . import files, key_store, records
from .fabric import hotplug, netplan, ports, traffic
from .host import accounts, docker, gpu, network, packages, system, ufw, units
from .serving import local_models, running_settings, spec, states


class Clock(TypedDict):
    started: float
    finished: float
    # Bounds of the node's lead over the controller, filled in by the controller.
    lead: list[float]


class NodeFacts(TypedDict):
    system: system.System
    gpu: gpu.GpuReading
    packages: packages.Packages
    units: dict[str, units.Unit]
    accounts: accounts.Accounts
    docker: docker.Docker
    network: network.Network
    rdma: list[ports.RdmaPort]
    netplan: netplan.Netplan
    hotplug: hotplug.Hotplug
    ufw: ufw.Ufw
    # What each interface sent while the node was being read.
    sending_gbits: dict[str, float]
    records: dict[str, dict[str, Any]]
    # The gateway's key book, in the form of its record.
    keys: dict[str, Any]
    missing_models: list[str]
    # What each deployment last ran with, by its name.
    running_settings: dict[str, running_settings.Settings]
    # The SHA-256 of the node program that is installed.
    program: str
    clock: Clock


def read(service_user: str, model_paths: Sequence[str]) -> NodeFacts:
    started, meter = time.time(), traffic.Meter()
    with ThreadPoolExecutor() as pool:
        gpus, installed, net = pool.submit(gpu.read), pool.submit(packages.read), pool.submit(network.read)
        unit_states = units.read_watched()
        containers = pool.submit(docker.read, unit_states["docker.service"])
        firewall = pool.submit(ufw.read)
        rdma = ports.read()
        return NodeFacts(
            system=system.read(),
            gpu=gpus.result(),
            packages=installed.result(),
            units=unit_states,
            accounts=accounts.read(service_user),
            docker=containers.result(),
            network=net.result(),
            rdma=rdma,
            netplan=netplan.read(net.result()["interfaces"]),
            hotplug=hotplug.read(),
            ufw=firewall.result(),
            sending_gbits=meter.gbits(),
            records=records.read_all() | states.unsaved_records(),
            keys=key_store.read().record,
            missing_models=local_models.missing(model_paths),
            running_settings=running_settings.read_all(),
            program=hashlib.sha256(files.read_text(spec.NODE_PROGRAM).encode(errors="surrogateescape")).hexdigest(),
            clock=Clock(started=started, finished=time.time(), lead=[]),
        )
