"""The gateway as the inventory and the facts would have it, before any key is made or node is changed."""

from collections.abc import Mapping
from typing import Any

from ...module_utils.findings import Finding
from ..plan import Plan
from ..values import BadValueError
from . import entrance, key_keeping, keys, placement, work
from .keyring import Keyring
from .placement import Facts


def make(
    plan: Plan, facts: Facts, declared_keys: Any, hosts: Mapping[str, str], sized: Mapping[str, Mapping[str, Any]]
) -> tuple[work.Design, list[Finding]]:
    """`hosts` has each node's ansible_host. Raises BadValueError for a setting that cannot be used."""
    node = placement.head(plan, facts)
    port, inner_port, found = placement.ports(plan, facts, node)
    certificate = work.read_certificate(plan["role_settings"])
    host = placement.host_name(plan, facts[node], hosts.get(node, node))
    url = entrance.url_of(host, port, has_tls=bool(certificate))
    books = [facts[holder]["keys"] for holder in (node, *sorted(facts))]
    known, declared = key_keeping.gathered(Keyring.of(plan), books), keys.declared_digests(declared_keys)
    for name, digest in declared.items():
        if known.made.get(name, digest) != digest:
            cure = f"Give it another name, or first run `sparkrig key revoke {name}`."
            raise BadValueError(f"gateway_keys.{name}: sparkrig has made a key of that name", "a name of its own", cure)
    known = known.declaring(declared)
    return work.Design(node, port, inner_port, url, known, sized, certificate), found
