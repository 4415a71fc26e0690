"""Removes the packages, keys and account that sparkrig added, unless something of the owner's needs them."""

import grp
import pwd
from functools import partial
from pathlib import Path

from .. import additions, files
from ..host import accounts, apt, packages
from . import services, storage
from .steps import Kept, Order, Step, Steps, deleting, must, require, running

_FOR_CONTAINERS = ("docker", "containerd", "nvidia-container")
# The system accounts that packages make, and leave when they are removed.
_ACCOUNT_OF_PACKAGE = {
    "haproxy": "haproxy",
    "iperf3": "iperf3",
    "prometheus": "prometheus",
    "prometheus-node-exporter": "prometheus",
}
# `sparkrig init` gives its key this comment.
_CONTROLLER_KEY = "sparkrig controller"
_DEPENDS_ONLY = tuple(f"-oAPT::AutoRemove::{kind}Important=false" for kind in ("Recommends", "Suggests"))


def _unneeded() -> list[set[str]]:
    """As apt sees it, and then counting only what is depended on."""
    outputs = (require(apt.get("--simulate", *options, "autoremove")) for options in ((), _DEPENDS_ONLY))
    return [set(apt.changes_in(output).removals) for output in outputs]


def _remove(names: list[str], lock_timeout: int) -> None:
    """With what only they needed. What apt could have removed before is the owner's business."""
    before = [some - set(names) for some in _unneeded()]
    must("apt-mark", "auto", *names)
    leaving = {name for now, earlier in zip(_unneeded(), before, strict=True) for name in now - earlier}
    # Packages that were unneeded already may depend on these.
    while set(apt.changes_in(require(apt.get("--simulate", "remove", *leaving))).removals) - leaving:
        alone = {name: apt.changes_in(require(apt.get("--simulate", "remove", name))).removals for name in leaving}
        harmless = {name for name, taken in alone.items() if set(taken) <= leaving}
        leaving = harmless if harmless != leaving else set()
    require(apt.get("remove", *sorted(leaving), lock_timeout=lock_timeout))


def _ours() -> list[str]:
    return sorted(set(additions.read("packages")) & set(packages.read()["installed"].split()))


def remove_packages(order: Order) -> Steps:
    ours, containers = _ours(), services.owners_containers()
    staying = [name for name in ours if not order.packages or (containers and name.startswith(_FOR_CONTAINERS))]
    if staying:
        yield Kept(f"the packages {', '.join(staying)}" + f", for {', '.join(containers)}" * order.packages)
    if names := [name for name in ours if name not in staying]:
        text = f"remove the packages {', '.join(names)}, but for those that others need"
        yield Step(text, partial(_remove, names, order.lock_timeout))
        if not order.check and (needed := sorted(set(names).intersection(_ours()))):
            yield Kept(f"the packages {', '.join(needed)}, which others need")


def _account(name: str) -> pwd.struct_passwd | None:
    return next((account for account in pwd.getpwall() if account.pw_name == name), None)


def revoke_access(order: Order) -> Steps:
    members = [name for group in grp.getgrall() if group.gr_name == "docker" for name in group.gr_mem]
    for user in sorted(set(additions.read("docker_users")).intersection(members)):
        yield running(f"take {user} out of the group docker", "gpasswd", "--delete", user, "docker")
    for account in filter(None, map(_account, (order.login_user, order.service_user))):
        key = Path(account.pw_dir, accounts.KEY_FILE)
        yield from deleting(key, key.with_suffix(".pub"))


def remove_account(order: Order) -> Steps:
    """After the weights. An account with another home is the owner's."""
    account, store = _account(order.service_user), order.places.ollama_store
    if account and Path(account.pw_dir) != accounts.SERVICE_HOME:
        yield Kept(f"the account {account.pw_name}, which sparkrig did not make")
        return
    if account and storage.has_files(store) and not (order.weights and order.check):
        yield Kept(f"the account {account.pw_name}, which owns {store}")
        return
    if account:
        # Its session may linger after the last login from a peer.
        yield running(f"remove the account {account.pw_name}", "userdel", "--force", account.pw_name)
    yield from deleting(accounts.SERVICE_HOME)


def name_remaining_access(order: Order) -> Steps:
    """Name the key and the accounts that stay. It must come before the record of the packages is deleted."""
    if login := _account(order.login_user):
        keys = Path(login.pw_dir, ".ssh/authorized_keys")
        if any(line.rstrip().endswith(f" {_CONTROLLER_KEY}") for line in files.read_text(keys).splitlines()):
            yield Kept(
                "the key from `sparkrig init`, with which the controller logs in; "
                f"to revoke it, delete the line that ends in `{_CONTROLLER_KEY}` from {keys}"
            )
    added = {_ACCOUNT_OF_PACKAGE[name] for name in additions.read("packages") if name in _ACCOUNT_OF_PACKAGE}
    for name in sorted(added):
        if _account(name):
            yield Kept(
                f"the account {name}, which its package made; once that is gone, `sudo deluser {name}` removes it"
            )
