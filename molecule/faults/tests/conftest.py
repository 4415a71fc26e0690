import pytest

from lab.commands import Controller
from lab.faults import DEPLOYMENTS, QUICK, Rig
from lab.nodes import Lab


@pytest.fixture(scope="session")
def rig():
    (rig := Rig(Lab("faults"))).serve(**QUICK)
    return rig


@pytest.fixture
def declare(rig):
    return lambda changes=None, **variables: rig.cluster(changes, **QUICK | variables)


@pytest.fixture(scope="session")
def admin(rig):
    """The command, on a cluster that is as declared again, whatever the tests before its first use have changed."""
    # With another duration than that of `Rig.serve`, the link would be measured again.
    admin = Controller(rig.lab.inventory, QUICK | {"sparkrig_deployments": DEPLOYMENTS, "fabric_gate_duration": 1})
    admin.must("up")
    return admin


@pytest.fixture
def restore(rig, admin):
    """Brings the cluster back to what is declared when the test ends."""
    yield
    admin.must("up")
    if rig.complaints():
        admin.must("start")
    rig.until_served()
