"""Our netplan file, and the owner's files that configure the same ports."""

import json
import re
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypedDict

from .. import files
from ..command import run
from ..findings import FindingError, finding

ETHERNET_MTU = 1500
FOLDER = Path("/etc/netplan")
OUR_FILE = FOLDER / "60-sparkrig.yaml"
UNDO_SCRIPT = files.STATE / "rail-undo/undo.sh"
GENERATOR = Path("/usr/libexec/netplan/generate")
KEYFILES = Path("/etc/NetworkManager/system-connections")
_WIDE_REACH = re.compile(r"\b(wifis|bonds|bridges|vlans|tunnels|modems):|\bname:.*[*?]")


class RailSettings(TypedDict):
    interface: str
    cidr: str
    mtu: int


class OwnerFile(TypedDict):
    """Only names and addresses: these files also hold Wi-Fi passwords."""

    path: str
    interfaces: list[str]
    addresses: list[str]
    mtus: list[int]
    # It asks for self-assigned IPv4 addresses, as one of NVIDIA's guides does.
    link_local: bool
    # It also has sections or patterns whose reach cannot be told from names.
    reaches_further: bool


class Netplan(TypedDict):
    ours: str
    owner_files: list[OwnerFile]
    unconfirmed: bool


def render(rails: Sequence[RailSettings]) -> str:
    text = "# Written by sparkrig; changes are overwritten.\nnetwork:\n  version: 2\n  ethernets:\n"
    for rail in rails:
        # The renderer is named for each device, so that the management port cannot change hands.
        text += (
            f"    {json.dumps(rail['interface'])}:\n"
            "      renderer: NetworkManager\n"
            f"      addresses: [{rail['cidr']}]\n"
            f"      mtu: {rail['mtu']}\n"
            "      dhcp4: false\n"
            "      dhcp6: false\n"
            "      link-local: []\n"
            "      networkmanager:\n"
            "        passthrough:\n"
            '          connection.autoconnect-priority: "999"\n'
        )
    return text


def scan(path: Path, interfaces: Collection[str]) -> OwnerFile:
    text = re.sub(r"(^|\s)#.*", "", files.read_text(path))
    return OwnerFile(
        path=str(path),
        interfaces=sorted(set(re.findall(r"[\w.-]+", text)).intersection(interfaces)),
        addresses=re.findall(r"\d+(?:\.\d+){3}/\d+", text),
        mtus=[int(mtu) for mtu in re.findall(r"\bmtu\W+(\d+)", text)],
        link_local=bool(re.search(r"link-local\W+(ipv6\W+)?ipv4\b(?!\.)|\[ipv4\][^[]*method=link-local", text)),
        reaches_further=bool(_WIDE_REACH.search(text)),
    )


def read(interfaces: Collection[str]) -> Netplan:
    paths = [*sorted(FOLDER.glob("*.yaml")), *sorted(KEYFILES.glob("*"))]
    scanned = (scan(path, interfaces) for path in paths if path != OUR_FILE)
    return Netplan(
        ours=files.read_text(OUR_FILE),
        owner_files=[file for file in scanned if file["interfaces"]],
        unconfirmed=UNDO_SCRIPT.exists(),
    )


def _given_to_networkd(node: str, texts: dict[Path, str]) -> set[str]:
    # `netplan generate` reloads systemd even under another root; the generator behind it does not.
    generator = [str(GENERATOR)] if GENERATOR.exists() else ["netplan", "generate"]
    with tempfile.TemporaryDirectory() as root:
        for path, text in texts.items():
            files.write_atomically(root / path.relative_to("/"), text, 0o600)
        outcome = run(*generator, "--root-dir", root)
        if not outcome.ok:
            measured = outcome.complaint.replace(root, "")
            cure = "Mend what netplan names. Nothing was changed."
            raise FindingError(finding("rail_apply_failed", node, measured, "netplan accepts the files", cure=cure))
        return {path.stem.removeprefix("10-netplan-") for path in Path(root).glob("run/systemd/network/*.network")}


def rehearse(node: str, rails: Sequence[RailSettings], set_aside: Sequence[Path]) -> None:
    """Try the change under a scratch root. A file set aside may be the one that names the default renderer."""
    paths = [path for top in ("/lib", "/etc", "/run") for path in Path(top).glob("netplan/*.yaml")]
    before = {path: files.read_text(path) for path in paths if path != OUR_FILE}
    after = {path: text for path, text in before.items() if path not in set_aside} | {OUR_FILE: render(rails)}
    to_networkd = _given_to_networkd(node, after)
    if set_aside and (moved := to_networkd - _given_to_networkd(node, before)):
        measured = f"without {', '.join(map(str, set_aside))}, networkd would take over {', '.join(sorted(moved))}"
        cure = "Move its top-level `renderer:` line to a netplan file of its own. Nothing was changed."
        raise FindingError(finding("netplan_file_shared", node, measured, "other ports stay as they are", cure=cure))
