"""The text of the SSH files by which nodes trust each other."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict, get_args

from ..module_utils.host.accounts import KEY_FILE
from ..module_utils.node_facts import NodeFacts
from .plan import Plan

Kind = Literal["service", "login"]
RECORD = "ssh_trust"
KNOWN_HOSTS = "/etc/ssh/sparkrig_known_hosts"
# Naming one identity switches ssh's defaults off, and the owner may rely on them.
_DEFAULT_IDENTITIES = ("id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk")


class File(TypedDict):
    path: str
    content: str
    block: bool
    owner: str
    mode: str
    state: str


class Trust(TypedDict):
    files: list[File]
    users: list[str]
    # The peers to try a login to, with their addresses: none if this very trust has been proved.
    unproved: dict[str, str]
    digest: str


def _names(node: str, plan: Plan) -> list[str]:
    own = plan["nodes"][node]
    names = [node, own["management"]["address"], *(rail[key] for rail in own["rails"] for key in ("name", "address"))]
    return [name for name in dict.fromkeys(names) if re.fullmatch(r"[\w.:-]+", name)]


def _config(me: str, plan: Plan, facts: Mapping[str, NodeFacts]) -> str:
    my_login = facts[me]["accounts"]["login"]["name"]
    lines = []
    for node in sorted(facts):
        accounts, names = facts[node]["accounts"], _names(node, plan)
        lines += [f"Host {' '.join(names)}", f"    Port {accounts['ssh_port']}", "    StrictHostKeyChecking yes"]
        lines.append(f"    GlobalKnownHostsFile {KNOWN_HOSTS} /etc/ssh/ssh_known_hosts")
        lines += [f"    IdentityFile ~/{path}" for path in (KEY_FILE, *(f".ssh/{n}" for n in _DEFAULT_IDENTITIES))]
        if accounts["login"]["name"] != my_login:
            lines.append(f'Match originalhost {",".join(names)} localuser "{my_login}"')
            lines.append(f'    User "{accounts["login"]["name"]}"')
    return "".join(f"{line}\n" for line in lines)


def _known_hosts(plan: Plan, facts: Mapping[str, NodeFacts]) -> str:
    text = ""
    for node in sorted(facts):
        port = facts[node]["accounts"]["ssh_port"]
        names = ",".join(name if port == 22 else f"[{name}]:{port}" for name in _names(node, plan))
        text += "".join(f"{names} {key}\n" for key in facts[node]["accounts"]["host_keys"])
    return text


def _file(path: str, content: str, *, block: bool = False, owner: str = "root", wanted: bool = True) -> File:
    mode = "0644" if owner == "root" and not path.endswith("authorized_keys") else "0600"
    return File(
        path=path, content=content, block=block, owner=owner, mode=mode, state="present" if wanted else "absent"
    )


def _authorized_keys(facts: Mapping[str, NodeFacts], me: str, kind: Kind, wanted: bool) -> File:
    """A node trusts its own key too, since MPI logs in to every rank's host."""
    keys = {node: facts[node]["accounts"][kind]["public_key"] for node in sorted(facts)}
    content = "".join(f"{key} sparkrig@{node}\n" for node, key in keys.items() if key)
    account = facts[me]["accounts"][kind]
    return _file(f"{account['home']}/.ssh/authorized_keys", content, block=True, owner=account["name"], wanted=wanted)


def decide(facts: Mapping[str, NodeFacts], me: str, plan: Plan, in_play: Sequence[str], kinds: Sequence[Kind]) -> Trust:
    rails = [rail for node in sorted(facts) for rail in plan["nodes"][node]["rails"]]
    hosts = "".join(f"{rail['address']} {rail['name']}\n" for rail in rails)
    files = [
        _file("/etc/hosts", hosts, block=True, wanted=bool(hosts)),
        _file(KNOWN_HOSTS, _known_hosts(plan, facts)),
        _file("/etc/ssh/ssh_config.d/sparkrig.conf", _config(me, plan, facts)),
        *(_authorized_keys(facts, me, kind, kind in kinds) for kind in get_args(Kind)),
    ]
    digest = hashlib.sha256(repr(files).encode()).hexdigest()
    proved = facts[me]["records"].get(RECORD, {}).get("digest") == digest
    peers = [] if proved else [node for node in sorted(in_play) if node != me]
    return Trust(
        files=files,
        users=[facts[me]["accounts"][kind]["name"] for kind in kinds],
        unproved={node: plan["nodes"][node]["management"]["address"] for node in peers},
        digest=digest if set(in_play) == set(facts) else "",
    )


def accounts_without_key(facts: NodeFacts, kinds: Sequence[Kind]) -> list[str]:
    return [facts["accounts"][kind]["name"] for kind in kinds if not facts["accounts"][kind]["public_key"]]
