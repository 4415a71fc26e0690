"""What the role gateway puts on each node."""

import hashlib
import ipaddress
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from ...module_utils import gateway, gateway_routes, key_store
from ...module_utils.key_book import KeyBook
from ...module_utils.supervisor import firewall
from .. import values
from ..plan import Plan
from ..values import BadValueError
from . import haproxy, placement
from .haproxy import Model, Server, Site
from .limits import Limits

FILES = (
    *(f"{gateway.SETTINGS}/{name}.cfg" for name in gateway.UNITS),
    *(f"/etc/systemd/system/{unit}" for unit in gateway.UNITS.values()),
    *map(str, (gateway.CERTIFICATE, gateway.KEYS, gateway.RULES)),
)


class NodeWork(TypedDict):
    # By the name of each process. Empty if none is to run.
    units: dict[str, str]
    # The files of the gateway's folder by name, but for the keys and the certificate.
    settings: dict[str, str]
    has_certificate: bool
    key_request: key_store.Request
    # The nodes whose relays must answer it.
    relays: list[str]
    stale_files: list[str]


@dataclass(frozen=True)
class Design:
    node: str
    port: int
    inner_port: int
    url: str
    keys: KeyBook
    sized: Mapping[str, Mapping[str, Any]]
    certificate: str = field(repr=False)
    # By node and deployment, where an engine still serves on the port that it had before a change.
    old_ports: Mapping[str, Mapping[str, int]] = field(default_factory=dict)


def read_certificate(given: Mapping[str, Any]) -> str:
    """With its private key, as HAProxy takes it. Empty without TLS."""
    paths = [Path(given[name]).expanduser() for name in ("gateway_tls_certificate", "gateway_tls_key") if given[name]]
    if not paths:
        return ""
    try:
        # An empty password makes an encrypted key fail, where it would be asked for.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(paths[0], paths[-1], password="")
        return "".join(f"{path.read_text().strip()}\n" for path in dict.fromkeys(paths))
    except (OSError, ValueError) as error:
        expected = "a certificate and its unencrypted key, as PEM files on the controller"
        cure = "Correct gateway_tls_certificate and gateway_tls_key."
        raise BadValueError(f"{' and '.join(map(str, paths))}: {error}", expected, cure) from None


def _public_bind(given: Mapping[str, Any], design: Design) -> str:
    try:
        address = ipaddress.ip_address(given["gateway_address"])
    except ValueError:
        raise BadValueError(f"gateway_address: {given['gateway_address']!r}", "an IP address") from None
    # With transparent, it binds an address that is still to come, as at boot.
    options = ("v4v6" if address.version == 6 else "") if address.is_unspecified else "transparent"
    tls = f"ssl crt {gateway.CERTIFICATE} alpn http/1.1" if design.certificate else ""
    return " ".join(filter(None, (f"ipv{address.version}@{address}:{design.port}", options, tls)))


def _models(plan: Plan, design: Design, node: str) -> list[Model]:
    """The gateway's node knows all servers, and another only its own."""
    present = [one for one in plan["deployments"] if one["state"] != "absent"]
    names, native = (
        [one["name"] for one in plan["deployments"]],
        values.words(plan["role_settings"]["gateway_native_apis"]),
    )
    for name in (name for name in native if name not in names):
        raise BadValueError(f"gateway_native_apis: {name!r}", "a deployment", values.suggestion(name, names))

    def server(where: str, port: int) -> Server:
        label = gateway_routes.label_of(where)
        if where == node:
            return Server(label, "127.0.0.1", port)
        path = placement.path(plan, node, where)
        return Server(label, path.address, design.inner_port, path.source)

    models = []
    for one in present:
        nodes = [where for where in placement.answering_nodes(one, design.sized) if node in (design.node, where)]
        servers = [server(where, design.old_ports.get(where, {}).get(one["name"], one["port"])) for where in nodes]
        if servers:
            models.append(Model(one["name"], one["engine"], servers, one["name"] in native))
    return models


def _settings(plan: Plan, design: Design, node: str, models: Sequence[Model]) -> dict[str, str]:
    given, is_head = plan["role_settings"], node == design.node
    site, path = Site(Limits.of(given), str(gateway.SOCKETS), "haproxy"), placement.path(plan, design.node, node)
    admitted = [] if is_head else [(path.interface, path.source)]
    rules = firewall.chain_rules(gateway.CHAIN, [design.inner_port], admitted) + "\n"
    mark = hashlib.sha256((rules + (design.certificate if is_head else "")).encode()).hexdigest()
    if is_head:
        # The second is for programs on the node, which could not check a certificate made for its name.
        binds = (_public_bind(given, design), f"127.0.0.1:{design.inner_port}")
        processes = {"gateway": haproxy.gateway(site, binds, str(gateway.KEYS), mark), **haproxy.routers(site, models)}
    else:
        bind = f"{path.address}:{design.inner_port} transparent"
        processes = {"gateway": haproxy.relay(site, bind, path.source, models, mark)}
    return {gateway.RULES.name: rules} | {f"{name}.cfg": text for name, text in processes.items()}


def _of_node(plan: Plan, design: Design, node: str, in_play: Sequence[str]) -> NodeWork:
    models, is_enabled = _models(plan, design, node), plan["role_settings"]["gateway_enabled"]
    is_head = is_enabled and node == design.node
    settings = _settings(plan, design, node, models) if is_head or (is_enabled and models) else {}
    units = {name: unit for name, unit in gateway.UNITS.items() if f"{name}.cfg" in settings}
    has_certificate = is_head and bool(design.certificate)
    kept = [f"{gateway.SETTINGS}/{name}" for name in settings] + [f"/etc/systemd/system/{u}" for u in units.values()]
    if is_head:
        kept.append(str(gateway.KEYS))
    if has_certificate:
        kept.append(str(gateway.CERTIFICATE))
    machine = plan["nodes"][design.node]["machine"]["id"]
    place = {"node": machine, "port": design.port, "inner_port": design.inner_port, "url": design.url}
    relays = {one.node for model in models for one in model.servers if one.source and is_head}
    return NodeWork(
        units=units,
        settings=settings,
        has_certificate=has_certificate,
        key_request=key_store.Request(known=design.keys.record, declared=design.keys.declared, place=place),
        relays=sorted(relays & set(map(gateway_routes.label_of, in_play))),
        stale_files=[file for file in FILES if file not in kept],
    )


def decide(plan: Plan, design: Design, in_play: Sequence[str]) -> dict[str, NodeWork]:
    return {node: _of_node(plan, design, node, in_play) for node in in_play}
