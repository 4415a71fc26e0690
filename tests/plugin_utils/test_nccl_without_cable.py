"""The owner's one-GPU jobs run with the cable out, and splits keep every setting."""

import subprocess

import pytest

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import nccl
from builders import RAILS, plan_for, sparks

NEED_A_LINK = {"NCCL_NET", *nccl.INTERFACE_VARIABLES}


def files_of(extra=None, **settings):
    facts = sparks()
    return nccl.files(facts["a"], "a", plan_for(facts, **settings), extra or {})


def parsed(text):
    return dict(line.split("=", 1) for line in text.splitlines())


@pytest.fixture
def login(tmp_path):
    """Return the environment of a login shell on a node whose interfaces have these carriers."""

    def log_in(carriers):
        for interface, carrier in carriers.items():
            (tmp_path / interface).mkdir()
            (tmp_path / interface / "carrier").write_text(f"{carrier}\n")
        script = files_of()["shells"].replace("/sys/class/net", str(tmp_path)) + "env"
        shell = subprocess.run(["sh", "-ec", script], text=True, env={}, capture_output=True, check=True)
        assert shell.stderr == ""
        return parsed(shell.stdout)

    return log_in


def test_nccl_conf_has_nothing_that_needs_a_link():
    assert parsed(files_of()["nccl_conf"]) == {"NCCL_NET_PLUGIN": "none", "NCCL_IB_HCA": "=rocep1s0f1,roceP2p1s0f1"}
    assert parsed(files_of(transport="tcp")["nccl_conf"]) == {"NCCL_NET": "Socket", "NCCL_NET_PLUGIN": "none"}


def test_nccl_conf_keeps_the_users_own_values():
    extra = {"NCCL_SOCKET_IFNAME": "enP7s7", "NCCL_ALGO": "Ring"}

    assert parsed(files_of(extra)["nccl_conf"]).items() >= extra.items()


def test_engines_get_every_setting():
    given = parsed(files_of()["engines"])

    assert given == nccl.for_a_split(plan_for(sparks()), "a")
    assert given.keys() >= NEED_A_LINK


@pytest.mark.parametrize("carriers", [{}, dict.fromkeys(RAILS, 0)], ids=["the NIC is gone", "it has no link"])
def test_a_login_with_the_cable_out_gets_nothing_that_needs_a_link(login, carriers):
    assert NEED_A_LINK.isdisjoint(login(carriers))


def test_a_login_with_the_cable_in_gets_every_setting(login):
    assert login(dict.fromkeys(RAILS, 1)).items() >= nccl.variables(plan_for(sparks()), "a").items()
