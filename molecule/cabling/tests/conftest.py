import pytest

from lab.recabling import start_afresh
from lab.scenarios import A, B, cable
from sparkrig import Cluster


@pytest.fixture(scope="module")
def pair(lab):
    defaults = {"sparkrig_group": "pair", "fabric_gate_duration": 1}
    return lambda **variables: Cluster(lab.inventory, variables=defaults | variables)


@pytest.fixture(scope="module")
def set_up_pair(lab, pair):
    start_afresh(lab, cable(A, 1, B, 1))
    assert pair().up(tags="fabric").ok
