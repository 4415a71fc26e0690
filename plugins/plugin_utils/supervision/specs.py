"""Turns a deployment into what each of its nodes' supervisors is told."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils import records
from ...module_utils.node_facts import NodeFacts
from ...module_utils.serving.spec import LINK_PORTS, Checks, Peer, Process, Spec
from .. import deployments, healing, links, nccl
from ..engines import FROM_STORE, presets
from ..engines.base import Deployment, total_bytes
from ..engines.from_store import LOOPBACK, Provision, Rank, digest_of
from ..models import memory
from ..plan import Plan

Facts = Mapping[str, NodeFacts]
# A rank that is alone needs no link, and with the cable out the NIC is gone.
_ALONE = dict.fromkeys(("NCCL_SOCKET_IFNAME", "GLOO_SOCKET_IFNAME"), "lo") | {"NCCL_IB_DISABLE": "1"}


def groups_of(deployment: Deployment, layout: str) -> list[list[str]]:
    """The nodes that start together, each group's head first."""
    return [deployment["nodes"]] if layout == "split" else [[node] for node in deployment["nodes"]]


def ranks_of(plan: Plan, facts: Facts, deployment: Deployment, provision: Provision, group: list[str]) -> list[Rank]:
    is_split = len(group) > 1
    addresses = [links.bootstrap(plan, peer)["address"] for peer in group] if is_split else [LOOPBACK]
    subnets = links.subnets(plan, facts, group) if is_split else []
    least_memory = min(memory.of_node(facts[peer]) for peer in group)
    return [
        Rank(
            deployment=deployment,
            provision=provision,
            settings=plan["role_settings"],
            number=number,
            addresses=addresses,
            subnets=subnets,
            network=nccl.for_a_split(plan, node) if is_split else dict(_ALONE),
            gpu=plan["gpu"],
            rdma=plan["rdma"],
            architecture=facts[node]["system"]["architecture"],
            node_memory_bytes=least_memory,
        )
        for number, node in enumerate(group)
    ]


def checks_of(
    plan: Plan, probe: Mapping[str, str], gated: list[str], least_cache_tokens: int = 0, counters: Sequence[str] = ()
) -> Checks:
    return Checks(
        gate=links.short_gate(plan, gated) if len(gated) > 1 else None,
        prompt=probe["prompt"],
        expect=probe["expect"],
        start_seconds=plan["role_settings"]["serving_start_timeout"],
        answer_seconds=plan["role_settings"]["serving_answer_timeout"],
        waived=plan["waived"],
        least_cache_tokens=least_cache_tokens,
        counters=list(counters),
        healing=healing.of(plan["role_settings"]),
    )


def expected_transport(plan: Plan, node: str, network: Mapping[str, str]) -> tuple[str, list[str]]:
    """What NCCL must say that it uses: the network, and the devices."""
    name, wanted = network.get("NCCL_NET", "") * plan["gpu"], network.get("NCCL_IB_HCA", "").lstrip("=").split(",")
    return name, [rail["device"] for rail in plan["nodes"][node]["rails"] if name == "IB" and rail["device"] in wanted]


def alone(plan: Plan, name: str, node: str, process: Process, checks: Checks) -> Spec:
    """Of a process with no peer, port or model. Every other spec is this one with something added."""
    return Spec(
        format=records.FORMAT,
        id="",
        name=name,
        node=node,
        ranks=[Peer(node=node, address=LOOPBACK)],
        service_user=plan["service_user"],
        task="",
        port=0,
        ready_path="",
        exposed=False,
        model_folder="",
        memory_bytes=0,
        link_ports=[],
        admitted=[],
        network="",
        devices=[],
        gpu=plan["gpu"],
        process=process,
        checks=checks,
    )


def _spec(plan: Plan, rank: Rank, peers: list[Peer], admitted: list[list[str]], checks: Checks) -> Spec:
    deployment, node, engine = rank.deployment, peers[rank.number]["node"], FROM_STORE[rank.deployment["engine"]]
    process, first = engine.process(rank), deployment["link_port"]
    if deployment["preset"]:
        process["environment"] |= presets.read_all()[deployment["preset"]].get("env", {})
    network, devices = expected_transport(plan, node, rank.network)
    return {
        **alone(plan, deployment["name"], node, process, checks),
        "ranks": peers,
        "task": rank.sizing["task"],
        "port": deployment["port"],
        "ready_path": engine.ready_path,
        "exposed": rank.is_exposed,
        "model_folder": rank.provision["model_folder"],
        "memory_bytes": total_bytes(rank.sizing),
        "link_ports": [first, first + LINK_PORTS - 1] * rank.is_split,
        "admitted": admitted,
        "network": network,
        "devices": devices,
    }


def of_group(plan: Plan, ranks: list[Rank], group: list[str], declared: Mapping[Any, Any]) -> list[Spec]:
    head, engine = ranks[0], FROM_STORE[ranks[0].deployment["engine"]]
    peers = [Peer(node=node, address=address) for node, address in zip(group, head.addresses, strict=True)]
    least_cache_tokens, admitted = head.sizing["context"] * engine.may_shrink_cache, links.admitted(plan, group)
    checks = checks_of(plan, head.deployment["probe"], group, least_cache_tokens, engine.counters)
    specs = [_spec(plan, rank, peers, admitted[group[rank.number]], checks) for rank in ranks]
    return with_shared_id(plan, specs, declared)


def _digested(plan: Plan, spec: Spec) -> dict[str, Any]:
    """Return the part of a spec that calls for a restart when it changes. A node's name does not."""

    def id_of(node: str) -> str:
        return plan["nodes"][node]["machine"]["id"]

    ranks = [{**peer, "node": id_of(peer["node"])} for peer in spec["ranks"]]
    return {**spec, "checks": None, "node": id_of(spec["node"]), "ranks": ranks}


def with_shared_id(plan: Plan, specs: list[Spec], declared: Mapping[Any, Any]) -> list[Spec]:
    """So that a change to any rank restarts all."""
    secret = deployments.own_environment(declared, specs[0]["name"])
    shared = digest_of([_digested(plan, spec) for spec in specs], secret)
    return [{**spec, "id": shared} for spec in specs]


def file_text(spec: Spec, declared: Mapping[Any, Any]) -> str:
    """Made apart from the spec, which is shown in logs, because a deployment's env may hold secrets."""
    environment = spec["process"]["environment"] | deployments.own_environment(declared, spec["name"])
    whole = {**spec, "process": {**spec["process"], "environment": environment}}
    return json.dumps(whole, indent=1, sort_keys=True) + "\n"
