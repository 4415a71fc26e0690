"""Applies rail settings under a timer that puts the old ones back unless the controller confirms.

`netplan apply` would restart NetworkManager and drop a Wi-Fi login, so only the rails' own profiles are activated.
"""

import shlex
import shutil
import stat
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from .. import files, ledger, records
from ..command import run
from ..findings import FindingError, finding
from ..host import network, units
from ..waiting import wait_until
from . import netplan
from .netplan import UNDO_SCRIPT, RailSettings

RECORD = "rails"
UNDO = UNDO_SCRIPT.parent
TIMER = "sparkrig-rail-undo"
# The timer does not outlive a reboot, which is what an owner who has lost SSH will try.
BOOT_UNIT = units.FOLDER / f"{TIMER}-at-boot.service"
BOOT_LINK = units.FOLDER / "multi-user.target.wants" / BOOT_UNIT.name
_BOOT_UNIT_TEXT = f"""[Unit]
Description=Undo sparkrig's unconfirmed change of the rails
After=NetworkManager.service
ConditionPathExists={UNDO_SCRIPT}

[Service]
ExecStart=/bin/sh {UNDO_SCRIPT}
"""
_RELOAD = (("netplan", "generate"), ("nmcli", "connection", "reload"))


def _failure(node: str, measured: str, expected: str, rail: str = "") -> FindingError:
    return FindingError(finding("rail_apply_failed", node, measured, expected, rail=rail))


def _must(node: str, *argv: str, rail: str = "") -> None:
    outcome = run(*argv, timeout=60)
    if not outcome.ok:
        raise _failure(node, outcome.complaint, f"`{shlex.join(argv)}` succeeds", rail)


def _active_profile(interface: str) -> str:
    return run(
        "nmcli", "--escape", "no", "--get-values", "GENERAL.CONNECTION", "device", "show", interface
    ).stdout.strip()


def _prepare_undo(rails: Sequence[RailSettings], touched: Sequence[Path]) -> None:
    files.make_folder(UNDO, 0o700)
    steps: list[Sequence[str]] = []
    for number, path in enumerate(touched):
        if path.exists():
            copy, status = UNDO / str(number), path.stat()
            access = stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)
            files.write_atomically(copy, files.read_text(path), *access)
            steps.append(("cp", "-p", str(copy), str(path)))
        else:
            steps.append(("rm", "-f", str(path)))
    steps += _RELOAD
    interfaces = network.read_interfaces()
    # A port that drops out of these files loses its address too.
    named = (netplan.scan(path, interfaces)["interfaces"] for path in touched)
    for name in sorted({rail["interface"] for rail in rails}.union(*named)):
        if profile := _active_profile(name):
            steps.append(("nmcli", "--wait", "10", "connection", "up", "id", profile, "ifname", name))
        steps.append(("ip", "link", "set", "dev", name, "mtu", str(interfaces[name]["mtu"])))
        static = [cidr for cidr in interfaces[name]["addresses"] if not cidr.startswith("169.254.")]
        steps += [("ip", "address", "replace", cidr, "dev", name) for cidr in static]
    # The script deletes itself first, so that a late confirmation cannot take an undone change for a kept one.
    lines = [("rm", str(UNDO_SCRIPT)), *steps, ("rm", "-rf", str(BOOT_LINK), str(BOOT_UNIT), str(UNDO))]
    files.write_atomically(BOOT_UNIT, _BOOT_UNIT_TEXT)
    BOOT_LINK.unlink(missing_ok=True)
    BOOT_LINK.symlink_to(BOOT_UNIT)
    files.write_atomically(UNDO_SCRIPT, "".join(f"{shlex.join(line)}\n" for line in lines), 0o600)


def _disarm() -> None:
    run("systemctl", "stop", f"{TIMER}.timer")
    run("systemctl", "reset-failed", f"{TIMER}.timer", f"{TIMER}.service")


def _undo() -> None:
    _disarm()
    if UNDO_SCRIPT.exists():
        run("sh", str(UNDO_SCRIPT), timeout=180)


def unsettled(rails: Sequence[RailSettings]) -> list[str]:
    interfaces = network.read_interfaces()
    return [
        rail["interface"]
        for rail in rails
        if not (live := interfaces.get(rail["interface"]))
        or (live["addresses"], live["mtu"], live["carrier"]) != ([rail["cidr"]], rail["mtu"], True)
    ]


def _bring_up(node: str, interface: str) -> None:
    _must(node, "nmcli", "device", "set", interface, "managed", "yes", rail=interface)
    up = ("nmcli", "--wait", "30", "connection", "up", "id", f"netplan-{interface}")
    # A change of MTU at the other end takes the link down for a moment.
    if not wait_until(lambda: run(*up, timeout=40).ok, 20, interval=2):
        _must(node, *up, rail=interface)


def _activate(node: str, rails: Sequence[RailSettings]) -> None:
    for command in _RELOAD:
        _must(node, *command)
    # Twins share a wire, so NetworkManager would take an address that moves from one to the other for a conflict.
    live = network.read_interfaces()
    for rail, other in permutations(rails, 2):
        if other["cidr"] in live[rail["interface"]]["addresses"]:
            run("ip", "address", "delete", other["cidr"], "dev", rail["interface"])
    for name in (rail["interface"] for rail in rails):
        if _active_profile(name) != f"netplan-{name}" or name in unsettled(rails):
            _bring_up(node, name)
    wait_until(lambda: not unsettled(rails), 30, interval=0.5)
    for name in unsettled(rails):
        now = network.read_interfaces().get(name)
        state = now and f"{', '.join(now['addresses']) or 'no address'}, MTU {now['mtu']}, carrier {now['carrier']}"
        raise _failure(node, state or "the interface is gone", "its one address, its MTU and a carrier", name)


def apply(node: str, rails: Sequence[RailSettings], set_aside: Sequence[Path], undo_after: int) -> None:
    netplan.rehearse(node, rails, set_aside)
    # An earlier run may have died between applying and confirming. Its snapshot is the state to return to.
    _disarm()
    if not UNDO_SCRIPT.exists():
        _prepare_undo(rails, [netplan.OUR_FILE, *set_aside])
    timer = (f"--unit={TIMER}", f"--on-active={undo_after}", "--timer-property=AccuracySec=1")
    _must(node, "systemd-run", *timer, "sh", str(UNDO_SCRIPT))
    try:
        for path in set_aside:
            ledger.claim(path, "removed")
            path.unlink(missing_ok=True)
        ledger.claim(netplan.OUR_FILE, "file")
        files.write_atomically(netplan.OUR_FILE, netplan.render(rails), 0o600)
        _activate(node, rails)
    except (FindingError, OSError):
        _undo()
        raise


def confirm(node: str, rails: Sequence[RailSettings]) -> None:
    _disarm()
    if not UNDO_SCRIPT.exists():
        raise _failure(node, "the node undid the change before it was confirmed", "a new SSH login in time")
    shutil.rmtree(UNDO)
    for path in (BOOT_LINK, BOOT_UNIT):
        path.unlink(missing_ok=True)
    addresses = {rail["interface"]: rail["cidr"] for rail in rails}
    files.write_atomically(Path(records.path_of(RECORD)), records.text_of({"addresses": addresses}))
