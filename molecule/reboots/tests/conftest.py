import pytest

from lab.nodes import Lab
from lab.virtual_rig import VirtualRig


@pytest.fixture(scope="session")
def rig():
    (rig := VirtualRig(Lab("reboots"))).serve()
    return rig
