"""DGX OS's power saving, which takes the ConnectX-7 off the PCI bus while it sees no cable."""

from pathlib import Path
from typing import TypedDict

from .. import files

MARKER = Path("/etc/nvidia/cx7-hotplug-enabled")
SET_ASIDE = MARKER.with_name(f"{MARKER.name}.sparkrig-off")
LIVE = Path("/sys/devices/platform/MTKP0001:00/pcie_hotplug/hotplug_enabled")


class Hotplug(TypedDict):
    armed: bool
    set_aside: bool
    # As it was set at boot. None on a kernel without the driver.
    live: int | None


def read() -> Hotplug:
    return Hotplug(armed=MARKER.exists(), set_aside=SET_ASIDE.exists(), live=files.read_number(LIVE))
