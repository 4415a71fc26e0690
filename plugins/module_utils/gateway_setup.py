"""Gives a node's HAProxy processes their settings and keys, and proves that the relays answer."""

import re
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from . import gateway, key_store, managed_files
from .command import run
from .findings import Finding, FindingError, finding
from .host import units
from .supervisor import firewall
from .waiting import wait_until

START_SECONDS, RELAY_SECONDS = 20, 60


def _must(node: str, *argv: str) -> None:
    if not (outcome := run(*argv, timeout=120)).ok:
        raise FindingError(finding("gateway_failed", node, outcome.complaint, f"`{' '.join(argv)}` succeeds"))


def check_settings(node: str, settings: Mapping[str, str]) -> None:
    """Have HAProxy and nft read a copy of these files, so that bad ones never replace those that work."""
    with tempfile.TemporaryDirectory(prefix="sparkrig-gateway-") as folder:
        Path(folder, gateway.KEYS.name).touch()
        for name, text in settings.items():
            Path(folder, name).write_text(text.replace(str(gateway.SETTINGS), folder))
        for name in settings:
            if name.endswith(".cfg"):
                _must(node, "haproxy", "-c", "-f", f"{folder}/{name}")
            elif name.endswith(".nft"):
                _must(node, "nft", "--check", "--file", f"{folder}/{name}")


def _write_settings(settings: Mapping[str, str], *, check: bool) -> bool:
    changes = [
        managed_files.ensure(gateway.SETTINGS / name, text, block=False, mode=0o600, owner="root", check=check)
        for name, text in settings.items()
    ]
    return any(change.changed for change in changes)


def _bring_up(node: str, name: str, state: units.Unit, settings: str) -> None:
    unit = gateway.UNITS[name]
    _must(node, "systemctl", "enable", unit)
    # A reload leaves the old process to finish its streams. One that hangs would not take it.
    can_reload = state["active"] and gateway.ask(gateway.SOCKETS, name, "show info")
    run("systemctl", "reset-failed", unit)
    started = run("systemctl", "reload" if can_reload else "restart", unit, timeout=120)
    if not (started.ok and wait_until(lambda: gateway.is_current(gateway.SOCKETS, name, settings), START_SECONDS)):
        raise FindingError(finding("gateway_failed", node, units.log_tail(unit), f"{unit} runs its new settings"))


def _states() -> dict[str, units.Unit]:
    return dict(zip(gateway.UNITS, units.read(*gateway.UNITS.values()).values(), strict=True))


def _start_processes(node: str, wanted: Mapping[str, str], *, check: bool) -> bool:
    states = _states()
    is_guarded = not wanted or run("nft", f"list chain {firewall.TABLE} {gateway.CHAIN}").ok
    due = [
        name
        for name, settings in wanted.items()
        if not (is_guarded and states[name]["enabled"] and gateway.is_current(gateway.SOCKETS, name, settings))
    ]
    if not check:
        # The routers come before the gateway that needs them.
        for name in sorted(due, reverse=True):
            _bring_up(node, name, states[name], wanted[name])
    return bool(due)


def _is_idle(router: str) -> bool:
    return not re.search(r"^CurrConns: [1-9]", gateway.ask(gateway.SOCKETS, router, "show info"), re.MULTILINE)


def _end_processes(node: str, wanted: Collection[str], drain_seconds: float, *, check: bool) -> bool:
    """A gateway that moves or is switched off first finishes its requests."""
    ending = [name for name, unit in _states().items() if name not in wanted and (unit["active"] or unit["enabled"])]
    if check:
        return bool(ending)
    if "large" in ending:
        gateway.ask(gateway.SOCKETS, "gateway", "disable frontend gateway")
        wait_until(lambda: _is_idle("small") and _is_idle("large"), drain_seconds, interval=0.5)
    for name in ending:
        _must(node, "systemctl", "disable", "--now", gateway.UNITS[name])
    if not wanted:
        firewall.lift_chain(gateway.CHAIN)
    return bool(ending)


def apply(
    node: str,
    settings: Mapping[str, str],
    keys: key_store.Request,
    *,
    rewritten: bool,
    check: bool,
    drain_seconds: float = 0,
) -> bool:
    """`settings` are the files of the gateway's folder, by name. Return whether anything had to change."""
    wanted = {name: settings[f"{name}.cfg"] for name in gateway.UNITS if f"{name}.cfg" in settings}
    has_gateway, changed = "large" in wanted, _write_settings(settings, check=True)
    if check:
        book = key_store.updated(key_store.read(), keys)
        changed |= key_store.write(book, keys["place"], for_haproxy=has_gateway, check=True)
        return _start_processes(node, wanted, check=True) or _end_processes(node, wanted, 0, check=True) or changed
    if changed:
        check_settings(node, settings)
    if rewritten:
        _must(node, "systemctl", "daemon-reload")
    # A reload reads the file of keys, so no key may change meanwhile.
    with key_store.locked():
        book = key_store.updated(key_store.read(), keys)
        changed |= key_store.write(book, keys["place"], for_haproxy=has_gateway)
        _write_settings(settings, check=False)
        changed |= _start_processes(node, wanted, check=False)
        if has_gateway and key_store.in_force() != book.admitted:
            changed = True
            for found in key_store.enforce(node, book):
                raise FindingError({**found, "severity": "fault"})
    return _end_processes(node, wanted, drain_seconds, check=False) or changed


def unreached(node: str, relays: Collection[str]) -> list[Finding]:
    def silent() -> dict[str, str]:
        rows = gateway.checks(gateway.SOCKETS, "relays")
        answered = {row["svname"] for row in rows if gateway.has_answered(row)}
        said = {row["svname"]: row["check_desc"] for row in rows}
        return {relay: said.get(relay, "no check") for relay in relays if relay not in answered}

    wait_until(lambda: not silent(), RELAY_SECONDS, interval=0.5)
    return [finding("relay_unreachable", relay, f"from {node}: {why}", "it answers") for relay, why in silent().items()]
